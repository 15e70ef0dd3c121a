// Small inputs for the tests of ops/.
#pragma once

#include <algorithm>
#include <numeric>

#include "shapeline/testing/matchers.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {

using Numbers = std::vector<double>;

// One record, "x".
inline Dataset Clip(const std::vector<float>& samples, int rate = 16000) {
  return FromVector(std::vector<std::vector<float>>{samples},
                    {.field = "x", .rate = rate});
}

// f32[height, width] whose pixel (y, x) is 100 * (y / scale) + x / scale + 1.
inline Dataset Grids(const std::vector<Shape>& sizes,
                     const std::string& field = "x", int scale = 1) {
  std::vector<Array<float, kAny, kAny>> grids;
  for (const Shape& size : sizes) {
    auto& grid = grids.emplace_back(size);
    for (int y = 0; y < size[0]; ++y) {
      for (int x = 0; x < size[1]; ++x) {
        const int value = 100 * (y / scale) + x / scale + 1;
        grid(y, x) = static_cast<float>(value);
      }
    }
  }
  return FromVector(grids, {.field = field});
}

// A field of the first record.
inline PlainField Result(const Dataset& data, int field = 0) {
  return ReadRows(data)[0].fields[field];
}

inline auto Near(const Numbers& expected, double tolerance) {
  return ::testing::Pointwise(::testing::DoubleNear(tolerance), expected);
}

}  // namespace shapeline::testing
