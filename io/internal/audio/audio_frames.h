// Compressed audio is a run of frames or pages, and its decoders stop without a
// word where those do. These checks read the framing, and decode nothing.
#pragma once

#include <cstdint>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// Where the audio file proper starts, after any ID3 tags and their padding.
// Taggers put those before containers of every kind.
absl::StatusOr<int64_t> FindAudioStart(ByteSource& bytes);

// Refuses a file that stops before its last page, or has several streams in a
// row.
absl::Status CheckOggPages(ByteSource& bytes);

// For a FLAC file that states no length: refuses one that stops within a frame.
absl::Status CheckFlacFrames(ByteSource& bytes);

// Whether it is MPEG audio whose first frame does not state the length.
absl::StatusOr<bool> IsMpegOfUnstatedLength(ByteSource& bytes);

// The samples in the frames up to the first thing that is neither frame nor
// tag. Refuses a file that stops within a frame or before its stated size, or
// whose frames give way to zeros.
absl::StatusOr<int64_t> CountMpegSamples(ByteSource& bytes);

}  // namespace shapeline::internal
