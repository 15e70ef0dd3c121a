// The C++ types of DType::kF16 and DType::kBF16.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace shapeline {

// A 16-bit floating-point number. Use it through the two aliases below. It is
// for storage: it converts to float exactly, and arithmetic is done there.
//
//   Float16 half(0.1);
//   float twice = 2 * half;
//
// Its memory may also be read as another library's type of the same format.
template <int ExponentBits>
class [[gnu::may_alias]] BasicFloat16 {
  static_assert(ExponentBits == 5 || ExponentBits == 8);

 public:
  // Like a float it is uninitialised, and `Float16()` is zero.
  BasicFloat16() = default;

  // Rounds once, to the nearest value and ties to even. Overflow gives
  // infinity.
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  constexpr explicit BasicFloat16(Number value)
      : bits_(Narrow(FloatBitsRoundedToOdd(value))) {}

  static constexpr BasicFloat16 FromBits(uint16_t bits) {
    BasicFloat16 number{};
    number.bits_ = bits;
    return number;
  }
  constexpr uint16_t bits() const { return bits_; }

  constexpr operator float() const {  // NOLINT(google-explicit-constructor)
    if constexpr (ExponentBits == 8) {
      return std::bit_cast<float>(uint32_t{bits_} << 16);
    } else {
      const uint32_t magnitude = bits_ & 0x7FFFU;
      const uint32_t wide =
          magnitude >= kInfinity ? magnitude << kShift | kFloatInfinity
          : magnitude >= 0x0400  ? (magnitude << kShift) + kRebias
                                 : std::bit_cast<uint32_t>(
                                      static_cast<float>(magnitude) * 0x1p-24F);
      return std::bit_cast<float>((bits_ & 0x8000U) << 16 | wide);
    }
  }

 private:
  static constexpr int kFractionBits = 15 - ExponentBits;
  static constexpr int kShift = 23 - kFractionBits;
  static constexpr uint32_t kInfinity = 0x7FFFU >> kFractionBits
                                                       << kFractionBits;
  static constexpr uint32_t kFloatInfinity = 0x7F800000;
  // The difference of the exponents' biases, in a float's exponent field.
  static constexpr uint32_t kRebias = (128U - (1U << (ExponentBits - 1))) << 23;

  // Rounding to odd makes a second rounding harmless (Boldo and Melquiond).
  template <typename Number>
  static constexpr uint32_t FloatBitsRoundedToOdd(Number value) {
    constexpr int kDigits = std::numeric_limits<Number>::digits;
    const auto nearest = static_cast<float>(value);
    auto bits = std::bit_cast<uint32_t>(nearest);
    if constexpr (kDigits > 24) {
      using Wide = std::conditional_t<(kDigits > 53), long double, double>;
      const auto exact = static_cast<Wide>(value);
      if (nearest < exact) bits = (exact < 0 ? bits - 1 : bits) | 1;
      if (nearest > exact) bits = (exact > 0 ? bits - 1 : bits) | 1;
    }
    return bits;
  }

  static constexpr uint32_t ShiftRoundingToEven(uint32_t bits, uint32_t shift) {
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
  }

  static constexpr uint16_t Narrow(uint32_t float_bits) {
    const uint32_t wide = float_bits & 0x7FFFFFFF;
    uint32_t magnitude = 0;
    if (wide > kFloatInfinity) {
      // A NaN becomes quiet, or it could lose all of its fraction.
      magnitude = kInfinity | ((wide & 0x7FFFFF) | 0x400000) >> kShift;
    } else if (ExponentBits == 8 || wide >= kRebias + 0x800000) {
      magnitude = ShiftRoundingToEven(wide - kRebias, kShift);
      if (magnitude > kInfinity) magnitude = kInfinity;
    } else if (const uint32_t shift = 126 - (wide >> 23); shift <= 24) {
      // A subnormal f16, in units of 2^-24.
      magnitude = ShiftRoundingToEven((wide & 0x7FFFFF) | 0x800000, shift);
    }
    return static_cast<uint16_t>((float_bits >> 16 & 0x8000) | magnitude);
  }

  uint16_t bits_;
};

// IEEE 754 binary16: 11 significant bits, and values up to 65504.
using Float16 = BasicFloat16<5>;
// bfloat16: 8 significant bits, and the exponents of a float.
using BFloat16 = BasicFloat16<8>;

}  // namespace shapeline

template <int ExponentBits>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): a specialisation.
class std::numeric_limits<shapeline::BasicFloat16<ExponentBits>>
    : public std::numeric_limits<float> {
  using Number = shapeline::BasicFloat16<ExponentBits>;
  static constexpr bool kHalf = ExponentBits == 5;
  static constexpr Number Pick(uint16_t f16, uint16_t bf16) {
    return Number::FromBits(kHalf ? f16 : bf16);
  }

 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  static constexpr bool is_iec559 = kHalf;
  static constexpr int digits = kHalf ? 11 : 8;
  static constexpr int digits10 = kHalf ? 3 : 2;
  static constexpr int max_digits10 = kHalf ? 5 : 4;
  static constexpr int min_exponent = kHalf ? -13 : -125;
  static constexpr int min_exponent10 = kHalf ? -4 : -37;
  static constexpr int max_exponent = kHalf ? 16 : 128;
  static constexpr int max_exponent10 = kHalf ? 4 : 38;
  // NOLINTEND(readability-identifier-naming)

  static constexpr Number min() { return Pick(0x0400, 0x0080); }
  static constexpr Number max() { return Pick(0x7BFF, 0x7F7F); }
  static constexpr Number lowest() { return Pick(0xFBFF, 0xFF7F); }
  static constexpr Number denorm_min() { return Pick(0x0001, 0x0001); }
  static constexpr Number epsilon() { return Pick(0x1400, 0x3C00); }
  static constexpr Number round_error() { return Pick(0x3800, 0x3F00); }
  static constexpr Number infinity() { return Pick(0x7C00, 0x7F80); }
  static constexpr Number quiet_NaN() { return Pick(0x7E00, 0x7FC0); }
  static constexpr Number signaling_NaN() { return Pick(0x7D00, 0x7FA0); }
};
