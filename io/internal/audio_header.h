// libsndfile takes a truncated file for a short one, and an unclosed one for an
// empty one. So the size of the samples is looked at before it sees the file.
#pragma once

#include <cstdint>
#include <string>

#include "shapeline/io/internal/byte_source.h"

namespace shapeline::internal {

// Bytes that libsndfile is shown in place of the file's. Mostly there are none.
struct HeaderPatch {
  int64_t offset = 0;
  std::string bytes = {};
};

// Refuses a WAV, RF64, Wave64, AIFF, 8SVX, CAF, AU, VOC or SPHERE file that has
// fewer samples than it states. Where it states no size, the patch fills it in.
absl::StatusOr<HeaderPatch> CheckAudioHeader(ByteSource& bytes);

}  // namespace shapeline::internal
