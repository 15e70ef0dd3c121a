#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "shapeline/pipeline/function_op.h"

namespace shapeline::internal {

// A user's function, whether its types were read off its signature or given.
struct UserFunction {
  static UserFunction From(detail::Signature signature,
                           detail::RunFunction run);
  static UserFunction From(DynamicFunction function);

  detail::RunFunction run = {};
  // If given, it stands in for `run` in Open.
  detail::RunFunction measure = {};
  // If absent: any inputs, and an output like each input.
  std::optional<std::vector<TensorType>> inputs = {};
  std::optional<std::vector<TensorType>> outputs = {};
  bool random = false;
  // From this output on, the function gives the extents itself.
  size_t first_sized = 0;
  std::vector<OutputDetails> details = {};
};

OpPtr MakeFunctionOp(UserFunction function, FunctionOptions options);

// Its one output is a u8[] of 0 or 1.
OpPtr MakePredicateOp(ValuesPredicate keep, size_t fields,
                      const FilterOptions& options);

bool IsFunctionOp(const Op& op);

}  // namespace shapeline::internal
