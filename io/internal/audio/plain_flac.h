// The FLAC files of speech corpora, of 16 bits and one or two channels, read
// whole without libsndfile. Decoding is most of what loading them costs, and
// libFLAC cannot work on several frames at once. The samples are the same bit
// for bit.
#pragma once

#include <cstdint>
#include <optional>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

struct PlainFlac {
  // None for a file that is not one, or whose header is unusual in any way.
  static std::optional<PlainFlac> Find(ByteSource& bytes);

  // Reads all samples, interleaved. False if a frame is unusual or damaged:
  // libsndfile then has the last word.
  absl::StatusOr<bool> Read(ByteSource& bytes, float* out) const;

  int rate = 0;
  int channels = 0;
  int64_t block = 0;    // The samples of every frame but the last.
  int64_t samples = 0;  // In each channel.
  int64_t offset = 0;   // Of the first frame.
};

}  // namespace shapeline::internal
