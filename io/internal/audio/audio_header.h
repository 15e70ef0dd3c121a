// libsndfile takes a truncated file for a short one, and an unclosed one for an
// empty one. So the size of the samples is looked at before it sees the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// Bytes that libsndfile is shown in place of the file's. Mostly there are none.
struct HeaderPatch {
  int64_t offset = 0;
  std::string bytes = {};
};

// Refuses a WAV, RF64, Wave64, AIFF, 8SVX, CAF, AU, VOC or SPHERE file that has
// fewer samples than it states. Where it states no size, the patch fills it in.
absl::StatusOr<HeaderPatch> CheckAudioHeader(ByteSource& bytes);

// Where the samples end, in the containers from which libsndfile would go on to
// read what follows them as audio; otherwise the file's size.
absl::StatusOr<int64_t> FindSamplesEnd(ByteSource& bytes);

// For encodings in which zero bytes are not silence: an error if the samples
// end with many.
absl::Status RefuseZeroedSamples(ByteSource& bytes);

// Where the body of a little-endian WAV's first chunk with this id lies.
struct WavChunk {
  int64_t begin = 0;
  int64_t end = 0;
};
absl::StatusOr<std::optional<WavChunk>> FindWavChunk(ByteSource& bytes,
                                                     std::string_view id);

// The samples of a WAV that holds MP3 frames.
absl::StatusOr<std::optional<WavChunk>> FindMpegInWav(ByteSource& bytes);

// For a WAV or FLAC file that libsndfile refuses: an error that names its
// encoding, if that is one which libsndfile lacks.
absl::Status RefuseOtherEncoding(ByteSource& bytes);

// Makes padding of a WAV's lists of tags: we read none, and libsndfile 1.2
// loops for ever on one with a negative size. `size` is from CheckAudioHeader.
absl::StatusOr<std::vector<HeaderPatch>> HideWavTags(ByteSource& bytes,
                                                     const HeaderPatch& size);

}  // namespace shapeline::internal
