#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/backend.h"

namespace shapeline::nn::internal {

struct WeightSpec {
  std::string name = {};
  Shape shape = {};
  // It starts uniform within 1 / sqrt(fan_in) of zero.
  int64_t fan_in = 0;
};

// A value of the model, in one batch.
struct Operand : Variable {
  Extents extents = {};
};

// One layer's part of a step. Pointers are null until the step has its memory.
struct LayerCall {
  Backend& backend;
  std::vector<const Operand*> inputs;
  const Operand& output;
  // In the order of Layer::Weights.
  absl::Span<const Variable> weights;
  Workspace space = {};

  const Operand& input() const { return *inputs.front(); }
};

// A shape rule, a forward and a backward. It is immutable, and works on any
// back end. Errors need only give the cause.
class Layer {
 public:
  // `name` is the user's, and may be empty.
  explicit Layer(std::string name = {}) : name_(std::move(name)) {}
  virtual ~Layer() = default;

  const std::string& name() const { return name_; }

  // The kind and all options that affect results, as "Dense(units=10)".
  virtual std::string Describe() const = 0;

  // Checks the options and the inputs. The other methods may rely on it.
  virtual absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const = 0;

  virtual std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> /*inputs*/) const {
    return {};
  }

  // `row_weights` is 0 for filler.
  virtual Extents OutputExtents(absl::Span<const Operand* const> inputs,
                                absl::Span<const float> row_weights) const = 0;

  virtual Space Needs(const LayerCall& /*call*/) const { return {}; }

  // Fills the output, with zeros in its padding.
  virtual void Forward(const LayerCall& call) const = 0;

  // Adds to the gradients of the weights, and of the inputs that have one. It
  // is not called if there are none of either.
  virtual void Backward(const LayerCall& call) const = 0;

 private:
  std::string name_;
};

// Ok if each option, given with its name, is at least 1 and of a size that
// cannot overflow a count of weights.
absl::Status ExpectSizes(
    std::initializer_list<std::pair<std::string_view, int64_t>> options);

// Ok for f32[rows, steps, width].
absl::Status ExpectSequences(const FieldSpec& input);

// Ok for that, or for f32[rows, width].
absl::Status ExpectFloats(const FieldSpec& input);

inline int64_t WidthOf(const FieldSpec& value) {
  return value.axes.back().max();
}

// f32, with the axes of `input` but for the last.
FieldSpec WithWidth(const FieldSpec& input, int64_t width);

}  // namespace shapeline::nn::internal
