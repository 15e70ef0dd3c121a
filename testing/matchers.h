// GoogleTest matchers for specs and batches:
//
//   EXPECT_THAT(dataset, (HasField<float, kAny, kAny, 80>("mel")));
//   EXPECT_THAT(FirstBatch(dataset), HasLengths("mel", ElementsAre(98, 51)));
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::detail {

// One matcher of a Spec, for all that has one.
class SpecMatcher {
 public:
  using is_gtest_matcher = void;  // NOLINT(readability-identifier-naming)
  using Check = std::function<absl::Status(const Spec&)>;

  SpecMatcher(std::string wanted, Check check)
      : wanted_(std::move(wanted)), check_(std::move(check)) {}

  template <typename T>
  bool MatchAndExplain(const T& subject, std::ostream* out) const {
    const absl::Status status = CheckOf(subject);
    if (out != nullptr) *out << status.message();
    return status.ok();
  }
  void DescribeTo(std::ostream* out) const { *out << "has " << wanted_; }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "lacks " << wanted_;
  }

 private:
  template <typename T>
  absl::Status CheckOf(const T& subject) const {
    if constexpr (requires { subject.status(); }) {
      if (!subject.status().ok()) return subject.status();
    }
    if constexpr (requires { subject.spec(); }) {
      return check_(subject.spec());
    } else if constexpr (requires { subject.value(); }) {
      return CheckOf(*subject);
    } else {
      return check_(subject);
    }
  }

  std::string wanted_;
  Check check_;
};

SpecMatcher MatchField(const std::string& name, DType dtype,
                       const Shape& extents);

}  // namespace shapeline::detail

namespace shapeline::testing {

// These two take a Spec, a Dataset, a Stream, a loader or a batch, bare or in
// absl::StatusOr. One that carries an error fails with it.

// The field would Bind with this type and these extents.
template <Element T, int64_t... Extents>
auto HasField(const std::string& name) {
  return detail::MatchField(name, kDTypeOf<T>, {Extents...});
}

// Spec::ToString is this, as "mel: f32[16, frames, 80]\nlabel: i32[16]".
detail::SpecMatcher HasSpec(const std::string& text);

// The field's padded extents, in which kAny stands for any.
::testing::Matcher<const Batch&> HasShape(const std::string& field,
                                          const Shape& shape);

// These see the batch's real rows, in order and without filler.
::testing::Matcher<const Batch&> HasKeys(
    const ::testing::Matcher<const std::vector<std::string>&>& keys);
::testing::Matcher<const Batch&> HasLengths(
    const std::string& field,
    const ::testing::Matcher<const std::vector<int64_t>&>& lengths);
// Each row's numbers are flat, and without padding.
::testing::Matcher<const Batch&> HasRows(
    const std::string& field,
    const ::testing::Matcher<const std::vector<std::vector<double>>&>& rows);

// Of a Dataset or a Stream. An error fails the test, by throwing.
template <typename Data>
Batch FirstBatch(const Data& data, const LoaderOptions& options = {}) {
  return Unwrap(Unwrap(data.Open(options)).NextEpoch().First());
}

}  // namespace shapeline::testing
