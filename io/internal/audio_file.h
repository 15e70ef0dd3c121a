#pragma once

#include <sndfile.h>

#include <cstdint>
#include <memory>
#include <string>

#include "shapeline/io/internal/byte_source.h"

namespace shapeline::internal {

// An audio file that is open in libsndfile. One thread at a time.
class AudioFile {
 public:
  static absl::StatusOr<std::unique_ptr<AudioFile>> Open(
      const std::string& path);

  explicit AudioFile(std::unique_ptr<ByteSource> bytes)
      : bytes_(std::move(bytes)) {}
  AudioFile(const AudioFile&) = delete;
  AudioFile& operator=(const AudioFile&) = delete;
  ~AudioFile();

  int rate() const { return info_.samplerate; }
  int channels() const { return info_.channels; }

  // Whether the header's length holds, and a seek gives the same samples as
  // reading from the start.
  bool exact() const;

  // In each channel. Unless exact(), the first call decodes the file.
  absl::StatusOr<int64_t> Samples();

  // Reads all channels, interleaved. Falling short is an error.
  absl::Status Read(int64_t first, int64_t samples, float* out);

 private:
  absl::Status Start();
  absl::Status CheckDataChunk() const;
  absl::Status Rewind();

  std::unique_ptr<ByteSource> bytes_;
  int64_t offset_ = 0;
  absl::Status read_error_;
  SF_INFO info_ = {};
  SNDFILE* file_ = nullptr;
  int64_t position_ = 0;
  int64_t counted_ = -1;
};

}  // namespace shapeline::internal
