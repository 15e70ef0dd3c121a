// libsndfile takes a truncated file for a short one, and an unclosed one for an
// empty one. So the size of the samples is looked at before it sees the file.
#pragma once

#include <cstdint>
#include <string>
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

// Makes padding of a WAV's lists of tags: we read none, and libsndfile 1.2
// loops for ever on one with a negative size. `size` is from CheckAudioHeader.
absl::StatusOr<std::vector<HeaderPatch>> HideWavTags(ByteSource& bytes,
                                                     const HeaderPatch& size);

}  // namespace shapeline::internal
