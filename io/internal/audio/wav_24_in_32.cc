#include "shapeline/io/internal/audio/wav_24_in_32.h"

#include <algorithm>
#include <string>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/audio/audio_header.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kBitsField = 14;  // In the format chunk.

// Moves each sample up by a byte, and says so in the header.
class ShiftedWav final : public ByteSource {
 public:
  ShiftedWav(std::unique_ptr<ByteSource> file, int64_t bits_at,
             WavChunk samples)
      : file_(std::move(file)), bits_at_(bits_at), samples_(samples) {}

  int64_t size() const override { return file_->size(); }

  absl::StatusOr<int64_t> Read(int64_t offset,
                               absl::Span<std::byte> out) override {
    SL_ASSIGN_OR_RETURN(const int64_t got, file_->Read(offset, out));
    if (bits_at_ >= offset && bits_at_ - offset < got)
      out[bits_at_ - offset] = std::byte{32};
    const int64_t begin = std::max(offset, samples_.begin);
    const int64_t end = std::min(offset + got, samples_.end);
    if (begin >= end) return got;
    SL_RETURN_IF_ERROR(
        file_->ReadExactly(begin - 1, &out[begin - offset], end - begin));
    for (int64_t at = begin + ((samples_.begin - begin) & 3); at < end;
         at += 4) {
      out[at - offset] = std::byte{0};
    }
    return got;
  }

 private:
  std::unique_ptr<ByteSource> file_;
  int64_t bits_at_;
  WavChunk samples_;
};

// The layouts that all samples so far fit.
struct Layouts {
  void Add(uint32_t word) {
    const uint32_t top = word >> 24;
    low &= top == 0 || (top == 0xFF && (word & 0x800000) != 0);
    high &= (word & 0xFF) == 0;
    // Cool Edit marks floats so. These exponents span 2^-63 to 2^25.
    floats &=
        (word << 1) == 0 || ((top & 0x7F) >= 0x20 && (top & 0x7F) <= 0x4B);
    not_zero += word != 0 ? 1 : 0;
  }

  bool low = true;
  bool high = true;
  bool floats = true;
  int64_t not_zero = 0;
};

absl::StatusOr<Layouts> FindLayouts(ByteSource& bytes, WavChunk samples) {
  constexpr int64_t kBlockBytes = 1 << 16;
  constexpr int64_t kEnough = 1 << 16;
  Layouts fit;
  // A quiet start fits both, so only a loud enough part settles it.
  for (int64_t at = samples.begin;
       at < samples.end && (fit.not_zero < kEnough || (fit.low && fit.high));
       at += kBlockBytes) {
    SL_ASSIGN_OR_RETURN(
        const std::string& block,
        bytes.Peek(at, std::min(kBlockBytes, samples.end - at)));
    for (size_t i = 0; i + 4 <= block.size(); i += 4)
      fit.Add(LittleEndian({&block[i], 4}));
  }
  return fit;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ByteSource>> Align24BitSamples(
    std::unique_ptr<ByteSource> bytes) {
  SL_ASSIGN_OR_RETURN(const auto format, FindWavChunk(*bytes, "fmt "));
  if (!format) return bytes;
  SL_ASSIGN_OR_RETURN(const std::string& fields,
                      bytes->Peek(format->begin, 16));
  const auto number = [&](int at) {
    return LittleEndian(fields.substr(at, 2));
  };
  constexpr uint64_t kIntegers = 1;
  if (fields.size() < 16 || number(0) != kIntegers ||
      number(kBitsField) != 24 || number(12) != 4 * number(2)) {
    return bytes;
  }
  SL_ASSIGN_OR_RETURN(const auto samples, FindWavChunk(*bytes, "data"));
  if (!samples) return bytes;
  SL_ASSIGN_OR_RETURN(const Layouts fit, FindLayouts(*bytes, *samples));
  if (fit.not_zero == 0 || (fit.low && !fit.high)) {
    return std::make_unique<ShiftedWav>(std::move(bytes),
                                        format->begin + kBitsField, *samples);
  }
  if (!fit.low && (fit.high || fit.floats)) return bytes;
  return BadData(
      "it has 24-bit samples in 4 bytes each, and it is unclear which three "
      "hold "
      "them; save it with 24 bits in 3 bytes, or with 32");
}

}  // namespace shapeline::internal
