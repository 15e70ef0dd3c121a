// RFC 9639.
#include "shapeline/io/internal/audio/plain_flac.h"

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/audio/flac_kernels.h"

namespace shapeline::internal {
namespace {

constexpr int kFlacBits = 16;

// A frame's channels. Codes below these are the number of channels, less one.
enum FlacStereo : uint8_t { kLeftSide = 8, kSideRight = 9, kMidSide = 10 };

bool IsFlacHeaderIntact(std::span<const uint8_t> header) {
  uint8_t crc = 0;
  for (const uint8_t byte : header) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ (crc >> 7) * 0x07;
  }
  return crc == 0;
}

// Decodes as many frames at a time as have kLanes subframes.
class FlacFrameGroup {
 public:
  FlacFrameGroup(const PlainFlac& flac, BitReader& bits)
      : flac_(flac),
        bits_(bits),
        // Rows that are a power of two apart would compete for the cache.
        pitch_(flac.block + 16),
        rows_(kLanes * pitch_) {}

  // `count` samples, from the start of the frame `number` on.
  bool Decode(int64_t number, int64_t count, float* out) {
    predictors_ = {};
    for (int frame = 0; frame * flac_.block < count; ++frame) {
      if (!ReadFrame(frame, number + frame, SizeOf(frame, count))) return false;
    }
    RestoreSamples(predictors_, rows_.data(), pitch_, SizeOf(0, count));
    for (int frame = 0; frame * flac_.block < count; ++frame) {
      if (!WriteFrame(frame, SizeOf(frame, count),
                      out + frame * flac_.block * flac_.channels)) {
        return false;
      }
    }
    return true;
  }

 private:
  int64_t SizeOf(int frame, int64_t count) const {
    return std::min(flac_.block, count - frame * flac_.block);
  }
  std::span<int32_t> Row(int lane, int64_t size) {
    return {&rows_[lane * pitch_], static_cast<size_t>(size)};
  }
  std::span<const uint8_t> BytesSince(int64_t position) const {
    return {bits_.data + position / 8, bits_.data + bits_.position / 8};
  }

  bool ReadFrame(int frame, int64_t number, int64_t size) {
    const int64_t start = bits_.position;
    if (!ReadHeader(number, size, stereo_[frame]) || bits_.overran() ||
        !IsFlacHeaderIntact(BytesSince(start))) {
      return false;
    }
    for (int channel = 0; channel < flac_.channels; ++channel) {
      const bool side = stereo_[frame] >= kLeftSide &&
                        channel == (stereo_[frame] == kSideRight ? 0 : 1);
      if (!ReadSubframe(frame * flac_.channels + channel, size,
                        kFlacBits + (side ? 1 : 0))) {
        return false;
      }
    }
    if (bits_.Unsigned(static_cast<int>(-bits_.position & 7)) != 0)
      return false;
    bits_.position += 16;
    return !bits_.overran() && FlacCrc16(BytesSince(start)) == 0;
  }

  bool ReadHeader(int64_t number, int64_t size, int& stereo) {
    constexpr uint32_t kSyncOfFixedBlocks = 0xFFF8;
    constexpr uint32_t kCodeOf16Bits = 0b1000;
    if (bits_.Unsigned(16) != kSyncOfFixedBlocks) return false;
    const uint32_t size_code = bits_.Unsigned(4);
    const uint32_t rate_code = bits_.Unsigned(4);
    stereo = static_cast<int>(bits_.Unsigned(4));
    const int channels =
        stereo >= kLeftSide && stereo <= kMidSide ? 2 : stereo + 1;
    if (channels != flac_.channels || bits_.Unsigned(4) != kCodeOf16Bits ||
        ReadFrameNumber() != number || ReadBlockSize(size_code) != size) {
      return false;
    }
    // Some rates are spelt out. Then comes the header's checksum.
    bits_.position += (rate_code > 12 ? 16 : rate_code == 12 ? 8 : 0) + 8;
    return rate_code != 15;
  }

  // It is coded as a character of UTF-8 is.
  int64_t ReadFrameNumber() {
    const auto first = static_cast<uint8_t>(bits_.Unsigned(8));
    const int ones = std::countl_one(first);
    if (ones == 1 || ones > 6) return -1;
    int64_t number = first & 0x7F >> ones;
    for (int i = 1; i < ones; ++i) {
      if (bits_.Unsigned(2) != 0b10) return -1;
      number = number << 6 | bits_.Unsigned(6);
    }
    return number;
  }

  int64_t ReadBlockSize(uint32_t code) {
    if (code >= 8) return int64_t{1} << code;
    if (code >= 6) return int64_t{bits_.Unsigned(code == 6 ? 8 : 16)} + 1;
    if (code >= 2) return int64_t{144} << code;
    return code == 1 ? 192 : -1;
  }

  // Leaves the first samples in the lane's row, and residuals after them.
  bool ReadSubframe(int lane, int64_t size, int depth) {
    const auto type = static_cast<int>(bits_.Unsigned(7));
    const int64_t wasted = bits_.Unsigned(1) != 0 ? bits_.Unary() + 1 : 0;
    if (wasted >= depth) return false;
    wasted_[lane] = static_cast<int>(wasted);
    depth -= wasted_[lane];
    const std::span<int32_t> row = Row(lane, size);
    if (type == 0) {
      std::ranges::fill(row, bits_.Signed(depth));
      return true;
    }
    if (type == 1) {
      for (int32_t& sample : row) sample = bits_.Signed(depth);
      return true;
    }
    const bool fixed = type >= 8 && type <= 12;
    const int order = fixed ? type - 8 : type - 31;
    if ((!fixed && type / 32 != 1) || order >= size) return false;
    for (int i = 0; i < order; ++i) row[i] = bits_.Signed(depth);
    if (!ReadPredictor(lane, order, fixed) || !ReadResiduals(order, row))
      return false;
    RestoreStart(lane, order, row);
    return true;
  }

  bool ReadPredictor(int lane, int order, bool fixed) {
    constexpr int kFixed[5][4] = {{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};
    const int precision = fixed ? 0 : static_cast<int>(bits_.Unsigned(4)) + 1;
    predictors_.shifts[lane] = fixed ? 0 : bits_.Signed(5);
    predictors_.order = std::max(predictors_.order, order);
    for (int i = 0; i < order; ++i) {
      predictors_.coefficients[i][lane] =
          fixed ? kFixed[order][i] : bits_.Signed(precision);
    }
    return precision < 16 && predictors_.shifts[lane] >= 0;
  }

  bool ReadResiduals(int order, std::span<int32_t> row) {
    const auto method = static_cast<int>(bits_.Unsigned(2));
    const int64_t partitions = int64_t{1} << bits_.Unsigned(4);
    const int64_t each = std::ssize(row) / partitions;
    if (method > 1 || each * partitions != std::ssize(row) || each < order)
      return false;
    const int parameter_bits = 4 + method;
    for (int64_t i = 0; i < partitions; ++i) {
      const std::span<int32_t> residuals =
          row.subspan(i * each, each).subspan(i == 0 ? order : 0);
      const auto parameter = static_cast<int>(bits_.Unsigned(parameter_bits));
      if (parameter + 1 < 1 << parameter_bits) {
        ReadRiceCodes(bits_, parameter, residuals);
      } else {
        const auto width = static_cast<int>(bits_.Unsigned(5));
        for (int32_t& residual : residuals) residual = bits_.Signed(width);
      }
    }
    return true;
  }

  // Orders differ between lanes, so RestoreSamples starts after the highest.
  void RestoreStart(int lane, int order, std::span<int32_t> row) const {
    const int64_t end =
        std::min<int64_t>(LinearPredictors::kMaxOrder, std::ssize(row));
    for (int64_t i = order; i < end; ++i) {
      int64_t sum = 0;
      for (int lag = 1; lag <= order; ++lag)
        sum += int64_t{predictors_.coefficients[lag - 1][lane]} * row[i - lag];
      row[i] = static_cast<int32_t>(row[i] + (sum >> predictors_.shifts[lane]));
    }
  }

  // False if a sample does not fit in its bits. The arithmetic is unsigned,
  // since such a sample may overflow.
  bool WriteFrame(int frame, int64_t size, float* out) {
    constexpr uint32_t kFullScale = 1 << (kFlacBits - 1);
    uint32_t magnitudes = 0;
    const auto to_float = [&magnitudes](uint32_t sample) {
      magnitudes |= sample + kFullScale;
      return static_cast<float>(static_cast<int32_t>(sample)) / kFullScale;
    };
    const auto channel = [&](int index) {
      const int lane = frame * flac_.channels + index;
      return [row = Row(lane, size), wasted = wasted_[lane]](int64_t i) {
        return static_cast<uint32_t>(row[i]) << wasted;
      };
    };
    const auto first = channel(0);
    if (flac_.channels == 1) {
      for (int64_t i = 0; i < size; ++i) out[i] = to_float(first(i));
      return magnitudes >> kFlacBits == 0;
    }
    const auto second = channel(1);
    const int stereo = stereo_[frame];
    for (int64_t i = 0; i < size; ++i) {
      uint32_t left = first(i);
      uint32_t right = second(i);
      if (stereo == kMidSide) {
        const uint32_t side = right;
        right = left - (static_cast<int32_t>(side) >> 1);
        left = right + side;
      } else if (stereo == kLeftSide) {
        right = left - right;
      } else if (stereo == kSideRight) {
        left += right;
      }
      out[2 * i] = to_float(left);
      out[2 * i + 1] = to_float(right);
    }
    return magnitudes >> kFlacBits == 0;
  }

  const PlainFlac& flac_;
  BitReader& bits_;
  int64_t pitch_;
  std::vector<int32_t> rows_;
  LinearPredictors predictors_;
  std::array<int, kLanes> stereo_ = {};  // By frame.
  std::array<int, kLanes> wasted_ = {};  // By lane: low bits that are all zero.
};

}  // namespace

std::optional<PlainFlac> PlainFlac::Find(ByteSource& bytes) {
  constexpr int64_t kStreamInfoEnd = 42;
  const std::string start = bytes.Peek(0, kStreamInfoEnd).value_or("");
  if (std::ssize(start) < kStreamInfoEnd || !start.starts_with("fLaC"))
    return std::nullopt;
  // STREAMINFO's checksum, which is not read, serves as the padding.
  BitReader bits = {reinterpret_cast<const uint8_t*>(start.data()) + 4,
                    (kStreamInfoEnd - 4 - BitReader::kPadding) * 8};
  bool last = bits.Unsigned(1) != 0;
  if (bits.Unsigned(31) != 34) return std::nullopt;  // Its type and size.
  PlainFlac flac = {.block = bits.Unsigned(16), .offset = kStreamInfoEnd};
  const int64_t largest_block = bits.Unsigned(16);
  bits.position += 48;  // The sizes of frames.
  flac.rate = static_cast<int>(bits.Unsigned(20));
  flac.channels = static_cast<int>(bits.Unsigned(3)) + 1;
  const uint32_t depth = bits.Unsigned(5) + 1;
  flac.samples = int64_t{bits.Unsigned(4)} << 32;
  flac.samples |= bits.Unsigned(32);
  if (flac.block != largest_block || flac.block < 16 || flac.rate == 0 ||
      flac.channels > 2 || depth != kFlacBits || flac.samples == 0) {
    return std::nullopt;
  }
  for (int blocks = 0; !last; ++blocks) {
    const std::string head = bytes.Peek(flac.offset, 4).value_or("");
    if (head.size() < 4 || (head[0] & 0x7F) == 0 || blocks == 16)
      return std::nullopt;
    last = (head[0] & 0x80) != 0;
    flac.offset += 4 + static_cast<int64_t>(BigEndian(head.substr(1)));
  }
  // All frames are read at once, so they must be no larger than their floats.
  const int64_t size = bytes.size() - flac.offset;
  if (size <= 0 || size > flac.samples * flac.channels * 4) return std::nullopt;
  return flac;
}

absl::StatusOr<bool> PlainFlac::Read(ByteSource& bytes, float* out) const {
  const int64_t size = bytes.size() - offset;
  const auto frames =
      std::make_unique_for_overwrite<uint8_t[]>(size + BitReader::kPadding);
  SL_RETURN_IF_ERROR(bytes.ReadExactly(offset, frames.get(), size));
  std::fill_n(&frames[size], BitReader::kPadding, 0);
  BitReader bits = {frames.get(), size * 8};
  FlacFrameGroup group(*this, bits);
  const int64_t step = kLanes / channels * block;
  for (int64_t first = 0; first < samples; first += step) {
    if (!group.Decode(first / block, std::min(step, samples - first),
                      out + first * channels)) {
      return false;
    }
  }
  return bits.position == bits.end;
}

}  // namespace shapeline::internal
