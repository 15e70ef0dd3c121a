#include "shapeline/io/internal/array/stored_numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <limits>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/numbers.h"

namespace shapeline::internal {
namespace {

struct StoredBool {
  uint8_t bits;
};

auto ValueOf(auto number) { return AsArithmetic(number); }

uint8_t ValueOf(StoredBool flag) { return flag.bits != 0 ? 1 : 0; }

template <typename To, typename From>
bool HoldsValue(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_same_v<To, bool>) {
    return value == 0 || value == 1;
  } else if constexpr (ShortFloat<To>) {
    return !Overflows<To>(value);
  } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return std::in_range<To>(value);
  } else if constexpr (std::is_integral_v<To>) {
    // Unlike the greatest value, the one after it is exact as a float.
    constexpr From kEnd = static_cast<From>((Limits::max() >> 1) + 1) * 2;
    return value >= static_cast<From>(Limits::min()) && value < kEnd &&
           value == std::trunc(value);
  } else if constexpr (std::is_floating_point_v<From>) {
    return !std::isfinite(value) || std::abs(value) <= Limits::max();
  } else {
    return true;
  }
}

// Returns how many it converted. If not all, `rejected` is the next.
template <typename From, typename To>
int64_t ConvertWhileFitting(const std::byte* in, int64_t count, To* out,
                            long double& rejected) {
  for (int64_t i = 0; i < count; ++i) {
    From stored;
    std::memcpy(&stored, in + i * sizeof(From), sizeof(From));
    const auto value = ValueOf(stored);
    if (!HoldsValue<To>(value)) {
      rejected = value;
      return i;
    }
    out[i] = static_cast<To>(+value);
  }
  return count;
}

template <typename To>
auto ConverterFrom(const StoredType& from) {
  if (from.kind == 'b') return ConvertWhileFitting<StoredBool, To>;
  if (from.kind == 'E') return ConvertWhileFitting<BFloat16, To>;
  if (from.kind == 'f' && from.bytes != sizeof(float)) {
    if (from.bytes == 2) return ConvertWhileFitting<Float16, To>;
    if (from.bytes == 8) return ConvertWhileFitting<double, To>;
    return ConvertWhileFitting<long double, To>;
  }
  return VisitDType(from.Nearest(), []<typename T>(std::type_identity<T>) {
    using From = std::conditional_t<std::is_integral_v<T>, T, float>;
    return &ConvertWhileFitting<From, To>;
  });
}

}  // namespace

StoredType StoredType::Of(DType dtype) {
  return VisitAnyDType(dtype, []<typename T>(std::type_identity<T>) {
    return StoredType{std::is_same_v<T, bool>       ? 'b'
                      : std::is_same_v<T, BFloat16> ? 'E'
                      : std::is_unsigned_v<T>       ? 'u'
                      : std::is_integral_v<T>       ? 'i'
                                                    : 'f',
                      sizeof(T)};
  });
}

bool StoredType::IsReadable() const {
  if (kind == 'b') return bytes == 1;
  if (kind != 'f') return IsInteger(Nearest());
  // Like NumPy, this takes the widest floats to be this machine's.
  return bytes == 2 || bytes == 4 || bytes == 8 || bytes == sizeof(long double);
}

DType StoredType::Nearest() const {
  for (auto dtype = DType::kU8; IsInteger(dtype);
       dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    if (Of(dtype).kind == kind && Of(dtype).bytes == bytes) return dtype;
  }
  return kind == 'b' ? DType::kU8 : DType::kF32;
}

absl::Status ConvertNumbers(const StoredType& from, std::byte* in,
                            int64_t count, int64_t first_index, DType to,
                            std::byte* out) {
  if (from.big_endian != StoredType().big_endian) {
    for (int64_t i = 0; i < count; ++i) {
      std::reverse(in + i * from.bytes, in + (i + 1) * from.bytes);
    }
  }
  long double rejected = 0;
  const int64_t done =
      VisitAnyDType(to, [&]<typename T>(std::type_identity<T>) {
        using To = std::conditional_t<NumericElement<T>, T, float>;
        return ConverterFrom<To>(from)(in, count, reinterpret_cast<To*>(out),
                                       rejected);
      });
  if (done == count) return absl::OkStatus();
  return BadData("value ", first_index + done, " is ",
                 std::setprecision(from.kind == 'f' ? 9 : 20), rejected,
                 ", which ", to, " cannot hold; declare another `dtype`");
}

}  // namespace shapeline::internal
