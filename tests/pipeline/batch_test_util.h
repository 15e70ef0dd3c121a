// What the tests of the stages that batch share.
#pragma once

#include "tests/data_test_util.h"

namespace shapeline::testing {

template <typename T>
std::vector<T> RowOf(const Batch& batch, const std::string& field,
                     int64_t row) {
  const TensorRef values = Unwrap(batch.tensor(field)).row(row);
  EXPECT_EQ(values.dtype, kDTypeOf<T>);
  const T* const first = reinterpret_cast<const T*>(values.data);
  return std::vector<T>(first, first + values.shape.elements());
}

inline Batch FirstBatch(const Dataset& data,
                        const LoaderOptions& options = {}) {
  return Unwrap(Unwrap(data.Open(options)).NextEpoch().First());
}

inline std::vector<int> RandomLengths(int count, int longest) {
  std::vector<int> lengths(count);
  Random random(1);
  for (int& length : lengths)
    length = 1 + static_cast<int>(random.Below(longest));
  return lengths;
}

}  // namespace shapeline::testing
