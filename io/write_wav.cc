#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <vector>

#include "shapeline/base/atomic_file.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/writers.h"

namespace shapeline {
namespace internal {
namespace {

// A file in memory, for libsndfile to write.
struct WavDraft {
  static WavDraft& Of(void* self) { return *static_cast<WavDraft*>(self); }

  static SF_VIRTUAL_IO Callbacks() {
    SF_VIRTUAL_IO io = {};
    io.get_filelen = [](void* self) -> sf_count_t {
      return std::ssize(Of(self).bytes);
    };
    io.tell = [](void* self) { return Of(self).offset; };
    io.seek = [](sf_count_t offset, int whence, void* self) {
      if (whence == SEEK_CUR) offset += Of(self).offset;
      if (whence == SEEK_END) offset += std::ssize(Of(self).bytes);
      return Of(self).offset = offset;
    };
    io.write = [](const void* data, sf_count_t size, void* self) {
      auto& [bytes, offset] = Of(self);
      if (std::ssize(bytes) < offset + size) bytes.resize(offset + size);
      std::copy_n(static_cast<const char*>(data), size, &bytes[offset]);
      offset += size;
      return size;
    };
    return io;
  }

  std::string bytes;
  sf_count_t offset = 0;
};

// libsndfile's own conversion does not undo its reading, so it is given
// integers, with the sample in their high bits.
std::vector<int> Quantize(absl::Span<const float> samples, int bits) {
  const double scale = 1 << (bits - 1);
  std::vector<int> integers(samples.size());
  std::ranges::transform(samples, integers.begin(), [&](float sample) {
    const double step =
        std::clamp(std::round(sample * scale), -scale, scale - 1);
    return static_cast<int>(step) * (1 << (32 - bits));
  });
  return integers;
}

absl::StatusOr<std::string> EncodeWav(const TensorRef& audio,
                                      const WriteWavOptions& options) {
  constexpr int kMostChannels = 1024;
  const int rank = audio.shape.rank();
  const int64_t channels = rank == 2 ? audio.shape[1] : 1;
  if (audio.dtype != DType::kF32 || rank < 1 || rank > 2 || channels < 1 ||
      channels > kMostChannels) {
    return Invalid("expected f32[samples] or f32[samples, 1 to ", kMostChannels,
                   " channels], but found ", audio.dtype, audio.shape);
  }
  if (options.rate < 1) return Invalid("give the `rate`");
  if (options.bits != 16 && options.bits != 24 && options.bits != 32) {
    return Invalid("`bits` must be 16, 24 or 32");
  }
  const bool floats = options.bits == 32;
  const absl::Span<const float> samples(
      reinterpret_cast<const float*>(audio.data), audio.shape.elements());
  const int64_t count = std::ssize(samples);
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(samples[i])) {
      return BadData("sample ", i / channels, " is ", samples[i]);
    }
    if (!floats && !options.clip && std::abs(samples[i]) > 1) {
      return BadData("sample ", i / channels, " is ", samples[i],
                     ", beyond full scale; set `clip`, or `bits` to 32");
    }
  }

  // A plain WAV counts its bytes in 32 bits, and near 2 GiB its size would look
  // like a placeholder.
  const bool large = count * options.bits / 8 >= 0x7F000000;
  SF_INFO info = {};
  info.samplerate = options.rate;
  info.channels = static_cast<int>(channels);
  info.format = (large ? SF_FORMAT_RF64 : SF_FORMAT_WAV) |
                (floats               ? SF_FORMAT_FLOAT
                 : options.bits == 24 ? SF_FORMAT_PCM_24
                                      : SF_FORMAT_PCM_16);
  WavDraft draft;
  // No exception may pass through libsndfile, so the memory is taken here.
  draft.bytes.reserve(count * options.bits / 8 + (1 << 14));
  SF_VIRTUAL_IO io = WavDraft::Callbacks();
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(
      sf_open_virtual(&io, SFM_WRITE, &info, &draft), sf_close);
  if (file == nullptr) return Invalid("libsndfile cannot write such a WAV");
  // That chunk holds the time, so equal audio would give different files.
  sf_command(file.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
  const int64_t written =
      floats ? sf_write_float(file.get(), samples.data(), count)
             : sf_write_int(file.get(), Quantize(samples, options.bits).data(),
                            count);
  if (written != count) return absl::InternalError(sf_strerror(file.get()));
  file.reset();
  return std::move(draft.bytes);
}

}  // namespace
}  // namespace internal

absl::Status WriteWav(const std::string& path, const ValuesToWrite& samples,
                      const WriteWavOptions& options) {
  SL_ASSIGN_OR_RETURN(const std::string& bytes, internal::NamingFile(path, [&] {
                        return internal::EncodeWav(samples.tensor, options);
                      }));
  return internal::WriteAtomically(path, {bytes});
}

}  // namespace shapeline
