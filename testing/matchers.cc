#include "shapeline/testing/matchers.h"

#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/testing/plain.h"

namespace shapeline {

detail::SpecMatcher detail::MatchField(const std::string& name, DType dtype,
                                       const Shape& extents) {
  return {internal::Cat("the field ", name, ": ", dtype, extents),
          [=](const Spec& spec) -> absl::Status {
            SL_ASSIGN_OR_RETURN(const FieldSpec field, spec.Find(name));
            return field.Expect(dtype, extents);
          }};
}

namespace testing {
namespace {

using ::testing::Matcher;
using ::testing::ResultOf;

// What `take` gives for each real row of the batch.
template <typename Take>
auto OfRealRows(const Batch& batch, const Take& take) {
  std::vector<decltype(take(0))> taken;
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (batch.weights()[row] > 0) taken.push_back(take(row));
  }
  return taken;
}

}  // namespace

detail::SpecMatcher HasSpec(const std::string& text) {
  return {"the spec\n" + text, [text](const Spec& spec) {
            return spec.ToString() == text
                       ? absl::OkStatus()
                       : internal::Invalid("whose spec is\n", spec);
          }};
}

Matcher<const Batch&> HasShape(const std::string& field, const Shape& shape) {
  std::vector<Matcher<int64_t>> extents;
  for (const int64_t extent : shape) {
    extents.push_back(extent == kAny ? ::testing::A<int64_t>()
                                     : Matcher<int64_t>(extent));
  }
  return ResultOf(
      "shape of " + field,
      [field](const Batch& batch) {
        const Shape found = Unwrap(batch.shape(field));
        return std::vector(found.begin(), found.end());
      },
      ::testing::ElementsAreArray(extents));
}

Matcher<const Batch&> HasKeys(
    const Matcher<const std::vector<std::string>&>& keys) {
  return ResultOf(
      "list of keys",
      [](const Batch& batch) {
        const std::vector<std::string> all = batch.keys();
        return OfRealRows(batch, [&](int64_t row) { return all[row]; });
      },
      keys);
}

Matcher<const Batch&> HasLengths(
    const std::string& field,
    const Matcher<const std::vector<int64_t>&>& lengths) {
  return ResultOf(
      "list of lengths of " + field,
      [field](const Batch& batch) {
        Unwrap(batch.spec().IndexOf(field));
        return OfRealRows(
            batch, [&](int64_t row) { return batch.lengths(field)[row]; });
      },
      lengths);
}

Matcher<const Batch&> HasRows(
    const std::string& field,
    const Matcher<const std::vector<std::vector<double>>&>& rows) {
  return ResultOf(
      "list of rows of " + field,
      [field](const Batch& batch) {
        const int index = Unwrap(batch.spec().IndexOf(field));
        std::vector<std::vector<double>> numbers;
        for (PlainRecord& row : Unwrap(ToPlain(batch)).rows) {
          numbers.push_back(std::move(row.fields[index].numbers));
        }
        return numbers;
      },
      rows);
}

}  // namespace testing
}  // namespace shapeline
