#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

namespace shapeline::internal {

// Decodes a compressed file from its start, and never seeks. It reads from a
// ByteSource that must outlive it. After an error it is of no more use.
class AudioDecoder {
 public:
  AudioDecoder() = default;
  AudioDecoder(const AudioDecoder&) = delete;
  AudioDecoder& operator=(const AudioDecoder&) = delete;
  virtual ~AudioDecoder() = default;

  int rate() const { return rate_; }
  int channels() const { return channels_; }

  // Reads the next samples of all channels, interleaved, and returns how many
  // of each: up to `most`, and 0 only at the end.
  virtual absl::StatusOr<int64_t> Decode(int64_t most, float* out) = 0;

 protected:
  // The first call sets the format, and a later one refuses another.
  absl::Status SetFormat(int64_t rate, int channels);

 private:
  int rate_ = 0;
  int channels_ = 0;
};

}  // namespace shapeline::internal
