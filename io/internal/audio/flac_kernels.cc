#include "shapeline/io/internal/audio/flac_kernels.h"

#include <array>

#include "shapeline/ops/internal/simd/dispatch.h"
#include "shapeline/ops/internal/simd/shuffle.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/io/internal/audio/flac_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Highway checks for LZCNT with AVX2, but does not enable it. The older
// instruction takes four times as long on AMD's processors.
#if HWY_TARGET == HWY_AVX2
HWY_PUSH_ATTRIBUTES(HWY_TARGET_STR ",lzcnt")
#else
HWY_BEFORE_NAMESPACE();
#endif
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Takes `Count` codes from each window, for as long as they fit. A code keeps
// the one that ends its zeros, so it is too large by 1 << parameter.
template <int Count>
HWY_INLINE uint32_t* ReadRiceGroups(BitReader& reader, int parameter,
                                    uint32_t* next, const uint32_t* end) {
  constexpr uint32_t kMost = BitReader::kWindowBits - 1;
  BitReader bits = reader;  // A copy stays in registers.
  uint64_t window = bits.Window();
  for (; end - next >= Count && !bits.overran(); next += Count) {
    // Loading this does not wait for the lengths of the codes.
    const uint64_t following = bits.Window(kMost / 8);
    uint32_t used = 0;
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      const uint32_t zeros = std::countl_zero(window);
      const uint32_t length = zeros + (parameter + 1);
      next[i] = (zeros << parameter) +
                static_cast<uint32_t>(window >> ((0 - length) & 63));
      window <<= length & 63;
      used += length;
    }
    if (HWY_UNLIKELY(used > kMost)) break;
    window |= following >> (kMost - used);
    bits.position += used;
  }
  reader = bits;
  return next;
}

void ReadRiceCodes(BitReader& bits, int parameter, std::span<int32_t> out) {
  const std::span codes(reinterpret_cast<uint32_t*>(out.data()), out.size());
  const uint32_t* const end = codes.data() + codes.size();
  const uint32_t excess = uint32_t{1} << parameter;
  for (uint32_t* next = codes.data(); next < end && !bits.overran();) {
    next = parameter <= 10 ? ReadRiceGroups<4>(bits, parameter, next, end)
                           : ReadRiceGroups<3>(bits, parameter, next, end);
    if (next == end) break;
    const auto zeros = static_cast<uint32_t>(bits.Unary());
    *next++ = (zeros << parameter) + bits.Unsigned(parameter) + excess;
  }
  // The lowest bit is the sign.
  for (uint32_t& code : codes) {
    code -= excess;
    code = code >> 1 ^ (0 - (code & 1));
  }
}

// `values` lie side by side, and earlier samples lie before them.
void RestoreLanes(const LinearPredictors& predictors, int32_t* values,
                  int64_t steps) {
  constexpr hn::CappedTag<int32_t, kLanes> kInts;
  const int order = predictors.order;
  for (int64_t lane = 0; lane < kLanes; lane += hn::Lanes(kInts)) {
    const auto shift = hn::LoadU(kInts, predictors.shifts + lane);
    const auto first = hn::LoadU(kInts, predictors.coefficients[0] + lane);
    auto last = hn::LoadU(kInts, values + lane - kLanes);
    for (int64_t step = 0; step < steps; ++step) {
      int32_t* const at = values + step * kLanes + lane;
      auto sum = hn::Shl(hn::LoadU(kInts, at), shift);
      // The latest samples come last, since they are the ones to wait for.
      for (int lag = order; lag > 1; --lag) {
        sum = sum + hn::LoadU(kInts, predictors.coefficients[lag - 1] + lane) *
                        hn::LoadU(kInts, at - lag * kLanes);
      }
      last = hn::Shr(sum + first * last, shift);
      hn::StoreU(last, kInts, at);
    }
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

uint16_t FlacCrc16(std::span<const uint8_t> bytes, uint16_t crc) {
  // Slicing: table i has the checksums of a byte that i zeros follow.
  constexpr size_t kSlices = 16;
  static constexpr auto kTables = [] {
    std::array<std::array<uint16_t, 256>, kSlices> tables = {};
    for (int byte = 0; byte < 256; ++byte) {
      uint16_t sum = byte << 8;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) sum = sum << 1 ^ (sum >> 15) * 0x8005;
        table[byte] = sum;
      }
    }
    return tables;
  }();
  for (; bytes.size() >= kSlices; bytes = bytes.subspan(kSlices)) {
    uint16_t sum = 0;
    for (size_t i = 2; i < kSlices; ++i)
      sum ^= kTables[kSlices - 1 - i][bytes[i]];
    crc = sum ^ kTables[kSlices - 1][bytes[0] ^ crc >> 8] ^
          kTables[kSlices - 2][bytes[1] ^ (crc & 0xFF)];
  }
  for (const uint8_t byte : bytes) crc = crc << 8 ^ kTables[0][byte ^ crc >> 8];
  return crc;
}

HWY_EXPORT(ReadRiceCodes);
void ReadRiceCodes(BitReader& bits, int parameter, std::span<int32_t> out) {
  SL_DISPATCH(ReadRiceCodes)(bits, parameter, out);
}

HWY_EXPORT(RestoreLanes);
void RestoreSamples(const LinearPredictors& predictors, int32_t* rows,
                    int64_t pitch, int64_t size) {
  constexpr int64_t kHistory = LinearPredictors::kMaxOrder;
  constexpr int64_t kSteps = 512;  // So that they stay in the L1 cache.
  constexpr int64_t kBytes = sizeof(int32_t);
  alignas(64) int32_t lanes[(kHistory + kSteps) * kLanes];
  int32_t* const values = lanes + kHistory * kLanes;
  for (int64_t first = kHistory; first < size; first += kSteps) {
    const int64_t steps = std::min(kSteps, size - first);
    TransposeMatrix({rows + first - kHistory, pitch * kBytes, lanes,
                     kLanes * kBytes, kLanes, kHistory + steps, kBytes});
    SL_DISPATCH(RestoreLanes)(predictors, values, steps);
    TransposeMatrix({values, kLanes * kBytes, rows + first, pitch * kBytes,
                     steps, kLanes, kBytes});
  }
}

}  // namespace shapeline::internal
#endif
