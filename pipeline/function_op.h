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
  // For messages and reports. It also tells functions apart in a fingerprint,
  // so changing it has the effects of a new version.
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

// An element type and extents, in which kAny stands for any.
using TensorType = detail::TensorType;

// What one output of a DynamicFunction has in place of its FunctionOptions'.
struct OutputDetails {
  std::optional<ValueRange> range = {};
  int rate = 0;
  // For each axis that is new, not an input's: its name for people, unless that
  // is empty, and with FunctionOptions::bound a bound of its own, unless 0.
  std::vector<std::string> axis_names = {};
  std::vector<int64_t> bounds = {};
};

// A function whose types are known only at run time, as in a binding for
// another language. FunctionOptions apply as they do to any other.
struct DynamicFunction {
  // Fills every output. Called from many threads at once.
  std::function<absl::Status(KernelCall&)> run = {};
  // Empty to accept any fields.
  std::vector<TensorType> inputs = {};
  // Empty for one like each input, in type and in fixed extents.
  std::vector<TensorType> outputs = {};
  // Whether `run` uses KernelCall::random.
  bool random = false;
  // Whether `run` gives each output's extents by KernelCall::SetExtents, like a
  // function that returns an Array. Otherwise it fills them like views.
  bool sets_extents = false;
  // For each output, or empty.
  std::vector<OutputDetails> details = {};
};

// Each takes one element for each field, and is called from many threads.
using ExtentsPredicate = std::function<bool(absl::Span<const Shape> fields)>;
using ValuesPredicate =
    std::function<absl::StatusOr<bool>(absl::Span<const TensorRef> fields)>;

namespace detail {

using RunFunction = std::function<absl::Status(KernelCall&)>;

OpPtr MakeErasedOp(Signature signature, RunFunction run,
                   FunctionOptions options);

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

template <typename R, typename... Parameters>
constexpr int CountShapes(const std::function<R(Parameters...)>* /*type*/) {
  constexpr size_t kShapes =
      (size_t{0} + ... +
       std::is_same_v<std::remove_cvref_t<Parameters>, Shape>);
  static_assert(
      kShapes == 0 || kShapes == sizeof...(Parameters),
      "A filter's function takes either Shapes or values, not both. A "
      "view has a shape().");
  return static_cast<int>(kShapes);
}

// How many Shapes a filter's function takes.
template <typename Function>
constexpr int ShapeParameters() {
  using Type = decltype(std::function{std::declval<Function>()});
  if constexpr (std::is_invocable_r_v<bool, Function, const Shape&>) return 1;
  return CountShapes(static_cast<const Type*>(nullptr));
}

template <typename Function, size_t... I>
ExtentsPredicate SpreadShapes(Function keep, std::index_sequence<I...>) {
  return [keep = std::move(keep)](absl::Span<const Shape> fields) mutable {
    return static_cast<bool>(keep(fields[I]...));
  };
}

}  // namespace detail
}  // namespace shapeline
