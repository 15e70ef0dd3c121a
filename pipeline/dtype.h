#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <type_traits>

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
};

// The C++ types that a tensor can hold.
template <typename T>
concept Element = std::is_same_v<T, uint8_t> || std::is_same_v<T, int8_t> ||
                  std::is_same_v<T, uint16_t> || std::is_same_v<T, int16_t> ||
                  std::is_same_v<T, uint32_t> || std::is_same_v<T, int32_t> ||
                  std::is_same_v<T, uint64_t> || std::is_same_v<T, int64_t> ||
                  std::is_same_v<T, float> || std::is_same_v<T, std::string>;

// Returns `visitor(std::type_identity<T>())` for the C++ type T of `dtype`.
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
  }
  return visitor(std::type_identity<std::string>());
}

// The DType of the C++ type T.
template <Element T>
inline constexpr DType kDTypeOf = [] {
  auto is_t = []<typename U>(std::type_identity<U>) {
    return std::is_same_v<T, U>;
  };
  int index = 0;
  while (!VisitDType(static_cast<DType>(index), is_t)) ++index;
  return static_cast<DType>(index);
}();

constexpr int64_t ElementBytes(DType dtype) {
  return VisitDType(dtype, []<typename T>(std::type_identity<T>) {
    return static_cast<int64_t>(sizeof(T));
  });
}

constexpr bool IsInteger(DType dtype) {
  return VisitDType(dtype, []<typename T>(std::type_identity<T>) {
    return std::is_integral_v<T>;
  });
}

// Prints "u8", "f32", "string" and so on.
inline std::ostream& operator<<(std::ostream& out, DType dtype) {
  constexpr std::string_view kNames[] = {"u8",  "i8",  "u16", "i16", "u32",
                                         "i32", "u64", "i64", "f32", "string"};
  return out << kNames[static_cast<size_t>(dtype)];
}

}  // namespace shapeline
