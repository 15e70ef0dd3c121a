// Most of these are plain loops, which the compiler vectorises for each
// instruction set.
#include "shapeline/ops/internal/simd/elementwise.h"

#include <algorithm>
#include <cstring>
#include <numbers>
#include <numeric>
#include <type_traits>

#include "shapeline/ops/internal/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shapeline/ops/internal/simd/elementwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shapeline::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <bool Divides, typename T>
void ScaleFrom(const T* in, float multiply, float divide, float add,
               std::span<float> out) {
  size_t i = 0;
  // The compiler's way to widen bytes takes twice as long.
  if constexpr (std::is_same_v<T, uint8_t>) {
    const hn::ScalableTag<float> floats;
    const hn::RebindToSigned<decltype(floats)> ints;
    const hn::Rebind<uint8_t, decltype(floats)> bytes;
    for (; i + hn::Lanes(floats) <= out.size(); i += hn::Lanes(floats)) {
      auto values =
          hn::ConvertTo(floats, hn::PromoteTo(ints, hn::LoadU(bytes, in + i))) *
          hn::Set(floats, multiply);
      if (Divides) values = values / hn::Set(floats, divide);
      hn::StoreU(values + hn::Set(floats, add), floats, &out[i]);
    }
  }
  for (; i < out.size(); ++i) {
    const float value = static_cast<float>(in[i]) * multiply;
    out[i] = (Divides ? value / divide : value) + add;
  }
}

void ScaleToFloats(DType dtype, const std::byte* in, float multiply,
                   float divide, float add, std::span<float> out) {
  VisitAnyDType(dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (!std::is_same_v<T, std::string>) {
      (divide == 1 ? ScaleFrom<false, T>
                   : ScaleFrom<true, T>)(reinterpret_cast<const T*>(in),
                                         multiply, divide, add, out);
    }
  });
}

template <int kBytes>
void PcmFrom(const std::byte* in, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) {
    std::conditional_t<kBytes == 2, int16_t, int32_t> value;
    std::memcpy(&value, in + (i + 1) * kBytes - sizeof(value), sizeof(value));
    if (kBytes == 3) value &= ~0xFF;
    out[i] = static_cast<float>(value) * (kBytes == 2 ? 0x1p-15F : 0x1p-31F);
  }
}

void PcmToFloats(const std::byte* in, int sample_bytes, std::span<float> out) {
  if (sample_bytes == 2) return PcmFrom<2>(in, out);
  if (sample_bytes == 3) return PcmFrom<3>(in, out);
  PcmFrom<4>(in, out);
}

void MultiplyBy(const float* in, float gain, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) out[i] = in[i] * gain;
}

#if HWY_TARGET == HWY_AVX2
// The compiler's way to widen floats adds shuffles, and takes half as long
// again.
constexpr hn::ScalableTag<double> kDoubles;
constexpr hn::Rebind<float, decltype(kDoubles)> kNarrow;
constexpr size_t kDoubleLanes = hn::MaxLanes(kDoubles);

HWY_INLINE auto LoadAsDoubles(const float* from) {
  return hn::PromoteTo(kDoubles, hn::LoadU(kNarrow, from));
}
#endif

void AddToScaled(const float* in, double gain, std::span<float> out) {
  size_t i = 0;
#if HWY_TARGET == HWY_AVX2
  for (; i + kDoubleLanes <= out.size(); i += kDoubleLanes) {
    const auto sums = LoadAsDoubles(in + i) +
                      hn::Set(kDoubles, gain) * LoadAsDoubles(&out[i]);
    hn::StoreU(hn::DemoteTo(kNarrow, sums), kNarrow, &out[i]);
  }
#endif
  for (; i < out.size(); ++i) {
    out[i] = static_cast<float>(in[i] + gain * out[i]);
  }
}

void CompressLogs(float least, std::span<float> values) {
  for (float& value : values) {
    value = (std::max(value * std::numbers::log10e_v<float>, least) + 4) / 4;
  }
}

double EnergyOf(std::span<const float> samples) {
  // As many sums on every processor.
  constexpr size_t kSums = 16;
  double sums[kSums] = {};
  size_t first = 0;
  for (; first + kSums <= samples.size(); first += kSums) {
#if HWY_TARGET == HWY_AVX2
    for (size_t i = 0; i < kSums; i += kDoubleLanes) {
      const auto values = LoadAsDoubles(&samples[first + i]);
      hn::StoreU(hn::LoadU(kDoubles, sums + i) + values * values, kDoubles,
                 sums + i);
    }
#else
    for (size_t i = 0; i < kSums; ++i) {
      const double sample = samples[first + i];
      sums[i] += sample * sample;
    }
#endif
  }
  double sum = std::accumulate(sums, sums + kSums, 0.0);
  for (const double sample : samples.subspan(first)) sum += sample * sample;
  return sum;
}

void StandardizeValues(std::span<const float> in, std::span<const float> mean,
                       const float* stddev, float* out) {
  for (size_t first = 0; first < in.size(); first += mean.size()) {
    const size_t count = std::min(mean.size(), in.size() - first);
    for (size_t i = 0; i < count; ++i) {
      out[first + i] = (in[first + i] - mean[i]) / stddev[i];
    }
  }
}

// Adds `term(value, i)` of each value to sum i, in order. Taking four periods
// at a time saves loading and storing the sums.
template <typename Term>
HWY_INLINE void AddTerms(std::span<const float> in, std::span<double> sums,
                         Term term) {
  const size_t period = sums.size();
  size_t first = 0;
  for (; first + 4 * period <= in.size(); first += 4 * period) {
    const float* const values = &in[first];
    for (size_t i = 0; i < period; ++i) {
      sums[i] = sums[i] + term(values[i], i) + term(values[period + i], i) +
                term(values[2 * period + i], i) +
                term(values[3 * period + i], i);
    }
  }
  for (; first < in.size(); first += period) {
    const size_t count = std::min(period, in.size() - first);
    for (size_t i = 0; i < count; ++i) sums[i] += term(in[first + i], i);
  }
}

void AddToSums(std::span<const float> in, std::span<double> sums) {
  AddTerms(in, sums, [](double value, size_t) { return value; });
}

void AddSquaredDeviations(std::span<const float> in, const double* mean,
                          std::span<double> sums) {
  AddTerms(in, sums, [mean](double value, size_t i) {
    return (value - mean[i]) * (value - mean[i]);
  });
}

void CenterAndScale(std::span<const float> in, std::span<const double> mean,
                    const double* scale, float* out) {
  // It works in f32. The mean is split in two so that no digits are lost, and
  // values are halved so that their difference cannot overflow.
  constexpr size_t kChunk = 512;
  float high[kChunk];
  float low[kChunk];
  float factor[kChunk];
  for (size_t column = 0; column < mean.size(); column += kChunk) {
    const size_t columns = std::min(kChunk, mean.size() - column);
    for (size_t i = 0; i < columns; ++i) {
      high[i] = static_cast<float>(mean[column + i] / 2);
      low[i] = static_cast<float>(mean[column + i] / 2 - high[i]);
      factor[i] = static_cast<float>(2 * scale[column + i]);
    }
    for (size_t first = column; first < in.size(); first += mean.size()) {
      const size_t count = std::min(columns, in.size() - first);
      for (size_t i = 0; i < count; ++i) {
        out[first + i] = (in[first + i] * 0.5F - high[i] - low[i]) * factor[i];
      }
    }
  }
}

}  // namespace
}  // namespace shapeline::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shapeline::internal {

HWY_EXPORT(ScaleToFloats);
void ScaleToFloats(DType dtype, const std::byte* in, float multiply,
                   float divide, float add, std::span<float> out) {
  SL_DISPATCH(ScaleToFloats)(dtype, in, multiply, divide, add, out);
}

HWY_EXPORT(PcmToFloats);
void PcmToFloats(const std::byte* in, int sample_bytes, std::span<float> out) {
  SL_DISPATCH(PcmToFloats)(in, sample_bytes, out);
}

HWY_EXPORT(MultiplyBy);
void MultiplyBy(const float* in, float gain, std::span<float> out) {
  SL_DISPATCH(MultiplyBy)(in, gain, out);
}

HWY_EXPORT(AddToScaled);
void AddToScaled(const float* in, double gain, std::span<float> out) {
  SL_DISPATCH(AddToScaled)(in, gain, out);
}

HWY_EXPORT(CompressLogs);
void CompressLogs(float least, std::span<float> values) {
  SL_DISPATCH(CompressLogs)(least, values);
}

HWY_EXPORT(EnergyOf);
double EnergyOf(std::span<const float> samples) {
  return SL_DISPATCH(EnergyOf)(samples);
}

HWY_EXPORT(StandardizeValues);
void StandardizeValues(std::span<const float> in, std::span<const float> mean,
                       const float* stddev, float* out) {
  SL_DISPATCH(StandardizeValues)(in, mean, stddev, out);
}

HWY_EXPORT(AddToSums);
void AddToSums(std::span<const float> in, std::span<double> sums) {
  SL_DISPATCH(AddToSums)(in, sums);
}

HWY_EXPORT(AddSquaredDeviations);
void AddSquaredDeviations(std::span<const float> in, const double* mean,
                          std::span<double> sums) {
  SL_DISPATCH(AddSquaredDeviations)(in, mean, sums);
}

HWY_EXPORT(CenterAndScale);
void CenterAndScale(std::span<const float> in, std::span<const double> mean,
                    const double* scale, float* out) {
  SL_DISPATCH(CenterAndScale)(in, mean, scale, out);
}

}  // namespace shapeline::internal
#endif
