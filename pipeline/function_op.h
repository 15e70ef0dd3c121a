// A user's function as a stage. Its spec is read off its signature:
//
//   // Fills a view. Each kAny follows the same axis of the matching input.
//   data.Map("x", [](View<const float, kAny> in, View<float, kAny> out) {});
//
//   // Returns an array that it sizes itself. Open measures every record.
//   data.Map("audio", [](View<const float, kAny> in) {
//     return Array<float, kAny>({Voiced(in)});
//   });
//
//   // Scalars go by value, and a Random& makes the stage random.
//   data.Map("index", [](int64_t i, Random& random) {
//     return i + random.Below(2);
//   });
//
// Parameters are, in any order: for each input a const View, a number or a
// std::string_view; for each output a mutable View, which starts as zeros; and
// at most one Random&. The function returns void or absl::Status, or one more
// output: a number, a std::string or an Array, bare or in absl::StatusOr.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/op.h"
#include "shapeline/pipeline/signature.h"

namespace shapeline {

// Gives output extents from an `Input`. It is made from a function that returns
// the one output's Shape, or from one that fills an absl::Span<Shape>.
template <typename Input>
class BasicExtentsRule {
 public:
  BasicExtentsRule() = default;

  template <typename Function>
    requires(!std::is_same_v<Function, BasicExtentsRule>)
  BasicExtentsRule(Function function)  // NOLINT(google-explicit-constructor)
      : rule_([function = std::move(function)](Input input,
                                               absl::Span<Shape> outputs) {
          if constexpr (std::is_invocable_v<Function, Input,
                                            absl::Span<Shape>>) {
            function(input, outputs);
          } else if constexpr (std::is_integral_v<Input>) {
            outputs[0] = function(input);
          } else {
            outputs[0] = function(input[0]);
          }
        }) {}

  explicit operator bool() const { return rule_ != nullptr; }
  void operator()(Input input, absl::Span<Shape> outputs) const {
    rule_(input, outputs);
  }

 private:
  std::function<void(Input, absl::Span<Shape>)> rule_;
};

// From `Shape(const Shape& first_input)`, or from
// `void(absl::Span<const Shape> inputs, absl::Span<Shape> outputs)`.
using ExtentsRule = BasicExtentsRule<absl::Span<const Shape>>;

struct FunctionOptions {
  // As in MapOptions.
  Fields into = {};
  // For messages and reports.
  std::string name = "function";
  // As in OpTraits: a fingerprint cannot see inside a function.
  std::string version = {};
  // The outputs' extents, where they neither follow the inputs' nor should be
  // measured. Longer inputs must not give shorter outputs.
  ExtentsRule extents = {};
  // The most that each kAny of a returned Array can be. Needed where it cannot
  // be measured, because the function or an input is random.
  int64_t bound = 0;
  // The range of the integer outputs. Values are checked as they load.
  std::optional<ValueRange> range = {};
  // The sample rate of the outputs, if they are audio. By default an output
  // whose first axis follows an input's has that input's rate.
  int rate = 0;
};

struct FilterOptions {
  // With a version, the answers of a filter on values are kept on disk.
  std::string version = {};
};

namespace detail {

using RunFunction = std::function<absl::Status(KernelCall&)>;

// `measure`, if given, stands in for running the function in Open.
OpPtr MakeErasedOp(Signature signature, RunFunction run,
                   FunctionOptions options, RunFunction measure = {});

bool IsFunctionOp(const Op& op);

template <typename Function>
RunFunction Erase(Function function) {
  return [function = std::move(function)](KernelCall& call) {
    return CallerOf<Function>::Call(function, call);
  };
}

template <typename Function>
OpPtr MakeFunctionOp(Function function, const FunctionOptions& options) {
  return MakeErasedOp(CallerOf<Function>::Describe(),
                      Erase(std::move(function)), options);
}

template <typename Function>
OpPtr MakePredicateOp(Function keep, const FilterOptions& options) {
  static_assert(CallerOf<Function>::kReturnsBool,
                "A filter's function returns bool.");
  return MakeFunctionOp(std::move(keep), {.version = options.version});
}

}  // namespace detail
}  // namespace shapeline
