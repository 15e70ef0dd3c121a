// What the tests of the identities in ops/ and io/ share.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <random>

#include "shapeline/base/hash.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {

// Values for options, valid or not. They are the same with every compiler, as
// long as each expression that draws several is a braced list.
class OptionValues {
 public:
  template <typename T>
  T OneOf(std::initializer_list<T> values) {
    return values.begin()[engine_() % values.size()];
  }

  bool Flag() { return OneOf({false, true}); }
  int Int() { return OneOf({0, 0, 1, 1, 2, -1, -3, 80, 1234567}); }
  int64_t Long() {
    return Flag() ? Int() : OneOf<int64_t>({0, 1, 5000000000, kUnbounded});
  }

  double Real() {
    if (Flag()) {
      return OneOf({0.0, -0.0, 1.0, 0.01, 0.2, 1e-6, 1e-8, 1e-4, 999999.5, 1e6,
                    1e15, HUGE_VAL, std::numeric_limits<double>::quiet_NaN()});
    }
    const auto fraction = static_cast<double>(static_cast<int64_t>(engine_()));
    return std::ldexp(fraction, static_cast<int>(engine_() % 80) - 100);
  }
  float Float() { return static_cast<float>(Real()); }

  template <typename E>
  E Enum(int count) {
    return static_cast<E>(engine_() % count);
  }
  DType Type() { return Enum<DType>(10); }

  template <typename T>
  std::optional<T> Maybe(T value) {
    return Flag() ? std::optional(value) : std::nullopt;
  }

  template <typename T>
  std::vector<T> List(T (OptionValues::*next)()) {
    std::vector<T> values(engine_() % 4);
    for (T& value : values) value = (this->*next)();
    return values;
  }

  Shape Extents() {
    Shape shape;
    for (const int extent : List(&OptionValues::Int))
      shape.push_back(extent % 100);
    return shape;
  }

 private:
  std::mt19937_64 engine_;
};

// A hash of the identities that `make` gives in 1,000 rounds.
inline uint64_t IdentityDigest(
    const std::function<std::vector<OpPtr>(OptionValues&)>& make) {
  OptionValues values;
  uint64_t digest = 0;
  for (int round = 0; round < 1000; ++round) {
    for (const OpPtr& op : make(values)) {
      digest = internal::HashOf(digest, op->traits().identity);
    }
  }
  return digest;
}

// The next value that the type holds.
template <typename T>
T NextUp(T value) {
  return std::nextafter(value, std::numeric_limits<T>::infinity());
}

// Expects that no two of the ops agree in both identity and options.
inline void ExpectDistinct(const std::vector<OpPtr>& ops) {
  std::map<std::pair<std::string, std::string>, size_t> seen;
  for (size_t i = 0; i < ops.size(); ++i) {
    const OpTraits traits = ops[i]->traits();
    const auto [first, added] =
        seen.emplace(std::pair(traits.identity, traits.options), i);
    EXPECT_TRUE(added) << "ops " << first->second << " and " << i
                       << " are both " << traits.identity << ' '
                       << traits.options;
  }
}

struct PinnedIdentity {
  OpPtr op;
  std::string identity;
  std::string options = {};
  std::string limits = {};
};

inline void ExpectPinned(const std::vector<PinnedIdentity>& pins) {
  for (const PinnedIdentity& pin : pins) {
    const OpTraits traits = pin.op->traits();
    EXPECT_EQ(traits.identity, pin.identity);
    EXPECT_EQ(traits.options, pin.options) << pin.identity;
    EXPECT_EQ(traits.limits, pin.limits) << pin.identity;
    EXPECT_EQ(traits.version, "1") << pin.identity;
  }
}

}  // namespace shapeline::testing
