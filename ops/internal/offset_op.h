#pragma once

#include <memory>

#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

// An op whose outputs are boxes of its inputs: out[i] = in[origin + i], or a
// constant where that lies outside. It reads nothing but the box. Output i
// follows from input i, or from the only one.
class OffsetOp : public Op {
 public:
  // Moves `origin`, which starts as zeros. Each output gets the same draws.
  virtual void Place(const Shape& input, int output, Random& random,
                     Shape& origin) const = 0;

  virtual double fill() const { return 0; }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const final;
};

}  // namespace shapeline::internal
