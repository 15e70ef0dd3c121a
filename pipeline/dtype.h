#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "shapeline/pipeline/float16.h"

namespace shapeline {

// The type of a field's elements. More may be added.
enum class DType : uint8_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kU64,
  kI64,
  kF32,
  kString,  // Stored as std::string objects.
  kF16,     // Float16
  kBF16,    // BFloat16
  kBool,    // One byte, which is 0 or 1.
};

// The C++ types that a tensor can hold.
template <typename T>
concept Element = std::is_same_v<T, uint8_t> || std::is_same_v<T, int8_t> ||
                  std::is_same_v<T, uint16_t> || std::is_same_v<T, int16_t> ||
                  std::is_same_v<T, uint32_t> || std::is_same_v<T, int32_t> ||
                  std::is_same_v<T, uint64_t> || std::is_same_v<T, int64_t> ||
                  std::is_same_v<T, float> || std::is_same_v<T, std::string> ||
                  std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> ||
                  std::is_same_v<T, bool>;

// Returns `visitor(std::type_identity<T>())` for the C++ type T of `dtype`,
// which is one of the eight integer types, float or std::string. That set never
// grows, so any other type throws std::invalid_argument: see VisitAnyDType.
template <typename Visitor>
constexpr decltype(auto) VisitDType(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::kU8:
      return visitor(std::type_identity<uint8_t>());
    case DType::kI8:
      return visitor(std::type_identity<int8_t>());
    case DType::kU16:
      return visitor(std::type_identity<uint16_t>());
    case DType::kI16:
      return visitor(std::type_identity<int16_t>());
    case DType::kU32:
      return visitor(std::type_identity<uint32_t>());
    case DType::kI32:
      return visitor(std::type_identity<int32_t>());
    case DType::kU64:
      return visitor(std::type_identity<uint64_t>());
    case DType::kI64:
      return visitor(std::type_identity<int64_t>());
    case DType::kF32:
      return visitor(std::type_identity<float>());
    case DType::kString:
      break;
    case DType::kF16:
    case DType::kBF16:
    case DType::kBool:
      throw std::invalid_argument(
          "VisitDType does not visit f16, bf16 or bool; call VisitAnyDType, or "
          "Cast the field to f32 or u8");
  }
  return visitor(std::type_identity<std::string>());
}

// The same for every type, so the visitor should be generic: more may be added.
// Mind that std::is_integral holds for bool, and that std::is_arithmetic does
// not hold for Float16 and BFloat16.
template <typename Visitor>
constexpr decltype(auto) VisitAnyDType(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::kF16:
      return visitor(std::type_identity<Float16>());
    case DType::kBF16:
      return visitor(std::type_identity<BFloat16>());
    case DType::kBool:
      return visitor(std::type_identity<bool>());
    default:
      return VisitDType(dtype, visitor);
  }
}

// The DType of the C++ type T.
template <Element T>
inline constexpr DType kDTypeOf = [] {
  auto is_t = []<typename U>(std::type_identity<U>) {
    return std::is_same_v<T, U>;
  };
  int index = 0;
  while (!VisitAnyDType(static_cast<DType>(index), is_t)) ++index;
  return static_cast<DType>(index);
}();

constexpr int64_t ElementBytes(DType dtype) {
  return VisitAnyDType(dtype, []<typename T>(std::type_identity<T>) {
    return static_cast<int64_t>(sizeof(T));
  });
}

// kBool is no integer type.
constexpr bool IsInteger(DType dtype) {
  return VisitAnyDType(dtype, []<typename T>(std::type_identity<T>) {
    return std::is_integral_v<T> && !std::is_same_v<T, bool>;
  });
}

constexpr bool IsFloatingPoint(DType dtype) {
  return dtype == DType::kF32 || dtype == DType::kF16 || dtype == DType::kBF16;
}

// Prints "u8", "f32", "string" and so on.
inline std::ostream& operator<<(std::ostream& out, DType dtype) {
  constexpr std::string_view kNames[] = {"u8",  "i8",   "u16", "i16", "u32",
                                         "i32", "u64",  "i64", "f32", "string",
                                         "f16", "bf16", "bool"};
  return out << kNames[static_cast<size_t>(dtype)];
}

}  // namespace shapeline
