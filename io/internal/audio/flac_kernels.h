// The inner loops of FLAC decoding (RFC 9639).
#pragma once

#include <cstdint>
#include <span>

#include "shapeline/io/internal/audio/bit_reader.h"
#include "shapeline/ops/internal/simd/frames.h"

namespace shapeline::internal {

// The checksum of frames. Over whole frames, with their own, it is zero.
uint16_t FlacCrc16(std::span<const uint8_t> bytes, uint16_t crc = 0);

// Reads Rice codes whose `parameter` is at most 30.
void ReadRiceCodes(BitReader& bits, int parameter, std::span<int32_t> out);

// The linear predictors of kLanes subframes, side by side.
struct LinearPredictors {
  static constexpr int kMaxOrder = 32;

  int order = 0;  // The highest. Other lanes have zero coefficients.
  int32_t coefficients[kMaxOrder][kLanes] = {};
  int32_t shifts[kLanes] = {};
};

// Turns residuals into samples, in kLanes rows that are `pitch` apart. Each row
// starts with kMaxOrder samples, and has `size` values in all.
//
// A sample depends on the one before it, so each lane works on its own row. The
// arithmetic wraps at 32 bits, which is exact for samples of up to 17 bits,
// since a shift is at most 15.
void RestoreSamples(const LinearPredictors& predictors, int32_t* rows,
                    int64_t pitch, int64_t size);

}  // namespace shapeline::internal
