#include "shapeline/io/internal/audio_file.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "shapeline/pipeline/internal/errors.h"

namespace shapeline::internal {
namespace {

// Programs that stream a WAV cannot know its size, and write about 2 or 4 GiB.
bool IsPlaceholder(uint32_t size) {
  return (size >= 0x7FFF0000 && size <= 0x80000000) || size >= 0xFFFF0000;
}

}  // namespace

absl::StatusOr<std::unique_ptr<AudioFile>> AudioFile::Open(
    const std::string& path) {
  SL_ASSIGN_OR_RETURN(auto bytes, OpenFile(path));
  if (bytes->size() == 0) return BadData("the file is empty");
  auto file = std::make_unique<AudioFile>(std::move(bytes));
  SL_RETURN_IF_ERROR(file->Start());
  SL_RETURN_IF_ERROR(file->CheckDataChunk());
  return file;
}

AudioFile::~AudioFile() {
  if (file_ != nullptr) sf_close(file_);
}

absl::Status AudioFile::Start() {
  SF_VIRTUAL_IO io = {};
  io.get_filelen = [](void* self) -> sf_count_t {
    return static_cast<AudioFile*>(self)->bytes_->size();
  };
  io.tell = [](void* self) -> sf_count_t {
    return static_cast<AudioFile*>(self)->offset_;
  };
  io.seek = [](sf_count_t offset, int whence, void* self) -> sf_count_t {
    AudioFile& file = *static_cast<AudioFile*>(self);
    if (whence == SEEK_CUR) offset += file.offset_;
    if (whence == SEEK_END) offset += file.bytes_->size();
    return offset < 0 ? -1 : file.offset_ = offset;
  };
  io.read = [](void* out, sf_count_t size, void* self) -> sf_count_t {
    AudioFile& file = *static_cast<AudioFile*>(self);
    const absl::StatusOr<int64_t> got = file.bytes_->Read(
        file.offset_, absl::MakeSpan(static_cast<std::byte*>(out), size));
    file.read_error_.Update(got.status());
    file.offset_ += got.value_or(0);
    return got.value_or(0);
  };
  const auto open = [&] {
    offset_ = position_ = 0;
    info_ = {};
    file_ = sf_open_virtual(&io, SFM_READ, &info_, this);
    return file_ != nullptr;
  };
  // Why an open failed is kept in a global, so a failure is repeated alone.
  static std::shared_mutex opening;
  if (const std::shared_lock together(opening); open()) return absl::OkStatus();
  const std::lock_guard alone(opening);
  if (open()) return absl::OkStatus();
  SL_RETURN_IF_ERROR(read_error_);
  return BadData("it is damaged, or no audio that libsndfile reads: ",
                 sf_strerror(nullptr));
}

// libsndfile takes a truncated WAV for a short one.
absl::Status AudioFile::CheckDataChunk() const {
  const int container = info_.format & SF_FORMAT_TYPEMASK;
  if (container != SF_FORMAT_WAV && container != SF_FORMAT_WAVEX) {
    return absl::OkStatus();
  }
  SF_CHUNK_INFO chunk = {"data", 4, 0, nullptr};
  SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file_, &chunk);
  if (found == nullptr || sf_get_chunk_size(found, &chunk) != 0 ||
      IsPlaceholder(chunk.datalen)) {
    return absl::OkStatus();
  }
  const int byte_rate = sf_current_byterate(file_);
  const int64_t frame_bytes = byte_rate / rate();
  const bool whole_frames = frame_bytes > 0 && byte_rate % rate() == 0;
  if (chunk.datalen > bytes_->size() ||
      (whole_frames && chunk.datalen / frame_bytes > info_.frames)) {
    return BadData("it is truncated: its header promises ", chunk.datalen,
                   " bytes of samples, but the whole file has ",
                   bytes_->size());
  }
  // Opening leaves the offset where the samples start.
  if (info_.frames == 0 && bytes_->size() > offset_) {
    return BadData("its header promises no samples, but the file has ",
                   bytes_->size(), " bytes; it was probably never closed");
  }
  return absl::OkStatus();
}

bool AudioFile::exact() const {
  switch (info_.format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_PCM_16:
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT:
    case SF_FORMAT_DOUBLE:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
      return info_.seekable != 0 && info_.frames != SF_COUNT_MAX;
    default:
      return false;
  }
}

absl::StatusOr<int64_t> AudioFile::Samples() {
  if (exact()) return info_.frames;
  if (counted_ < 0) {
    SL_RETURN_IF_ERROR(Rewind());
    constexpr int64_t kChunk = 4096;
    std::vector<float> discarded(kChunk * channels());
    while (const sf_count_t got =
               sf_readf_float(file_, discarded.data(), kChunk)) {
      position_ += got;
    }
    SL_RETURN_IF_ERROR(read_error_);
    counted_ = position_;
  }
  return counted_;
}

absl::Status AudioFile::Rewind() {
  if (position_ == 0) return absl::OkStatus();
  sf_close(std::exchange(file_, nullptr));
  return Start();
}

absl::Status AudioFile::Read(int64_t first, int64_t samples, float* out) {
  if (!exact()) SL_RETURN_IF_ERROR(Rewind());
  if (first != position_ && sf_seek(file_, first, SEEK_SET) != first) {
    return BadData("it is damaged: cannot seek to sample ", first);
  }
  const int64_t got = sf_readf_float(file_, out, samples);
  position_ = first + got;
  SL_RETURN_IF_ERROR(read_error_);
  if (got < samples) {
    return BadData("it is damaged or truncated: it ends at sample ", position_,
                   ", before ", first + samples);
  }
  // No other encoding can hold such values.
  const int encoding = info_.format & SF_FORMAT_SUBMASK;
  if (encoding != SF_FORMAT_FLOAT && encoding != SF_FORMAT_DOUBLE) {
    return absl::OkStatus();
  }
  const float* end = out + samples * channels();
  const float* bad = std::find_if(static_cast<const float*>(out), end,
                                  [](float x) { return !std::isfinite(x); });
  if (bad == end) return absl::OkStatus();
  return BadData("sample ", first + (bad - out) / channels(), " is ", *bad);
}

}  // namespace shapeline::internal
