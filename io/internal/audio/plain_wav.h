// The commonest WAV files, read without libsndfile: opening a file in it takes
// several times as long as reading a frame. Its samples are the same bit for
// bit.
#pragma once

#include <cstdint>
#include <optional>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

struct PlainWav {
  // None for a file that is not one, is unusual in any way, or is damaged.
  static std::optional<PlainWav> Find(ByteSource& bytes);

  // Reads `count` samples of all channels, interleaved. They must be there.
  absl::Status Read(ByteSource& bytes, int64_t first, int64_t count,
                    float* out) const;

  int rate = 0;
  int channels = 0;
  int sample_bytes = 0;  // 2, 3 or 4.
  bool floats = false;
  int64_t samples = 0;  // In each channel.
  int64_t offset = 0;   // Of the first.
};

}  // namespace shapeline::internal
