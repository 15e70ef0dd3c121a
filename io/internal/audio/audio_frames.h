// Compressed audio is a run of frames or pages, and its decoders stop without a
// word where those do. These checks read the framing, and decode nothing.
#pragma once

#include <cstdint>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// Where the audio goes on, after the ID3 tags that are at `at`.
absl::StatusOr<int64_t> AfterId3Tags(ByteSource& bytes, int64_t at);

// Where the audio file proper starts, after any ID3 tags and their padding.
// Taggers put those before containers of every kind.
absl::StatusOr<int64_t> FindAudioStart(ByteSource& bytes);

// Refuses a file that stops before its last page, or has several streams in a
// row.
absl::Status CheckOggPages(ByteSource& bytes);

// For a FLAC file that states no length: refuses one that stops within a frame.
absl::Status CheckFlacFrames(ByteSource& bytes);

// Whether an MPEG frame starts it.
absl::StatusOr<bool> IsMpegAudio(ByteSource& bytes);

// The samples in its frames. Refuses a file that stops within a frame or before
// its stated size, or whose frames give way to zeros or other bytes.
absl::StatusOr<int64_t> CountMpegSamples(ByteSource& bytes);

}  // namespace shapeline::internal
