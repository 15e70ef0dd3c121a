// For code that is generic in the type of a tensor's numbers.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <type_traits>

#include "shapeline/pipeline/dtype.h"

namespace shapeline::internal {

template <typename T>
concept NumericElement = Element<T> && !std::is_same_v<T, std::string>;

template <typename T>
concept ShortFloat = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// The same value, in a type that <cmath> and std::in_range take.
template <typename T>
auto AsArithmetic(T value) {
  if constexpr (ShortFloat<T>) {
    return static_cast<float>(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return static_cast<uint8_t>(value);
  } else {
    return value;
  }
}

// Whether a finite value rounds to infinity.
template <ShortFloat To, typename From>
bool Overflows(From value) {
  return std::isinf(static_cast<float>(To(value))) && std::isfinite(value);
}

}  // namespace shapeline::internal
