// Arithmetic on each value of an array, and sums over it. An output may be the
// same array as an input of its type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "shapeline/pipeline/dtype.h"

namespace shapeline::internal {

// out = in * multiply / divide + add, from any type of number.
void ScaleToFloats(DType dtype, const std::byte* in, float multiply,
                   float divide, float add, std::span<float> out);

// From little-endian samples of 2, 3 or 4 bytes to [-1, 1). One of 3 bytes is
// read with the byte before it.
void PcmToFloats(const std::byte* in, int sample_bytes, std::span<float> out);

void MultiplyBy(const float* in, float gain, std::span<float> out);

// out = in + gain * out, computed in f64.
void AddToScaled(const float* in, double gain, std::span<float> out);

// Whisper's last step: from natural logarithms to (max(log10, least) + 4) / 4.
void CompressLogs(float least, std::span<float> values);

// The sum of the squares.
double EnergyOf(std::span<const float> samples);

// The next four repeat their statistics along `in`: value i belongs to
// statistic i % size. A size of some hundreds keeps the vectors full.

// out = (in - mean) / stddev.
void StandardizeValues(std::span<const float> in, std::span<const float> mean,
                       const float* stddev, float* out);
// sums += in.
void AddToSums(std::span<const float> in, std::span<double> sums);
// sums += (in - mean)^2.
void AddSquaredDeviations(std::span<const float> in, const double* mean,
                          std::span<double> sums);
// out = (in - mean) * scale.
void CenterAndScale(std::span<const float> in, std::span<const double> mean,
                    const double* scale, float* out);

}  // namespace shapeline::internal
