#pragma once

#include <sndfile.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shapeline/io/internal/audio/audio_decoder.h"
#include "shapeline/io/internal/audio/audio_header.h"
#include "shapeline/io/internal/audio/audio_track.h"
#include "shapeline/io/internal/audio/byte_cursor.h"
#include "shapeline/io/internal/audio/plain_flac.h"
#include "shapeline/io/internal/audio/plain_wav.h"
#include "shapeline/io/read_limits.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// An audio file that is open in libsndfile, in an AudioDecoder, or as a
// PlainWav or PlainFlac. One thread at a time; after an error it is of no more
// use.
class AudioFile {
 public:
  static absl::StatusOr<std::unique_ptr<AudioFile>> Open(
      const std::string& path, const ReadLimits& limits);
  static absl::StatusOr<std::unique_ptr<AudioFile>> Open(
      std::unique_ptr<ByteSource> bytes, const ReadLimits& limits);

  AudioFile(std::unique_ptr<ByteSource> bytes, const ReadLimits& limits)
      : bytes_(std::move(bytes)), limits_(limits) {}
  AudioFile(const AudioFile&) = delete;
  AudioFile& operator=(const AudioFile&) = delete;
  ~AudioFile();

  int rate() const { return info_.samplerate; }
  int channels() const { return info_.channels; }

  // Whether the header's length holds, and a seek gives the same samples as
  // reading from the start.
  bool exact() const;
  // In each channel. Requires exact().
  int64_t stated_samples() const { return info_.frames; }

  // In each channel, once it has made sure that they are all there. Unless
  // exact(), the first call decodes the file. It never trusts a plain reader.
  // If it decodes, it keeps `count` samples from `first` on for Read.
  absl::StatusOr<int64_t> Measure(int64_t first = 0, int64_t count = 0);

  // Reads all channels, interleaved, and returns how many samples of each. That
  // is fewer than `most` only at the end of a file that is not exact().
  absl::StatusOr<int64_t> Read(int64_t first, int64_t most, float* out);

 private:
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }

  absl::Status OpenPlainly();
  absl::Status OpenInLibrary();
  absl::Status Start();
  absl::Status StartLibsndfile();
  absl::Status ExplainLibsndfileError();
  absl::Status CheckLimit(int64_t samples) const;
  absl::StatusOr<int64_t> Count();
  absl::StatusOr<int64_t> CountFlac();
  absl::StatusOr<int64_t> DecodeThrough();
  absl::Status DecodeKept(int64_t end);
  // Goes on from the current position. A null `out` discards the samples.
  absl::StatusOr<int64_t> DecodeOn(int64_t most, float* out);
  absl::StatusOr<int64_t> DecodeSome(int64_t most, float* out);
  absl::Status CheckFinite(int64_t first, int64_t samples,
                           const float* out) const;

  int64_t Supply(std::byte* out, int64_t size);

  std::unique_ptr<ByteSource> bytes_;
  ReadLimits limits_;
  bool plain_ = false;  // No library has opened the file yet.
  std::optional<PlainWav> wav_;
  std::optional<PlainFlac> flac_;
  // These two kinds of file have a `decoder_`.
  bool mpeg_ = false;
  std::optional<AudioTrack> track_;
  std::unique_ptr<AudioDecoder> decoder_;
  // The others have a `file_`.
  std::vector<HeaderPatch> patches_;
  std::unique_ptr<ByteCursor> cursor_;
  SNDFILE* file_ = nullptr;
  SF_INFO info_ = {};
  int64_t position_ = 0;
  int64_t measured_ = -1;
  int64_t kept_first_ = 0;
  int64_t kept_most_ = 0;
  std::vector<float> kept_;
};

}  // namespace shapeline::internal
