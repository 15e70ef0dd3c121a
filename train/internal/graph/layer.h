#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/errors.h"            // IWYU pragma: export
#include "shapeline/train/internal/graph/value_spec.h"  // IWYU pragma: export

namespace shapeline::nn::internal {

struct WeightSpec {
  enum class Start : uint8_t { kUniform, kNormal, kOnes, kZeros, kAround };

  std::string name = {};
  Shape shape = {};
  // kUniform is within 1 / sqrt(fan_in) of zero.
  int64_t fan_in = 1;
  Start start = Start::kUniform;
  // Of kAround, which is uniform within `spread` of `mean`.
  double mean = 0;
  double spread = 0;
};

// What a layer takes.
struct Arity {
  static constexpr int kAny = std::numeric_limits<int>::max();

  int min = 1;
  int max = 1;
  // The inputs from this one on must match position by position. The graph and
  // the planner see to that. With kAny none must.
  int first_aligned = 0;
};

// A layer's inputs in one batch, before its output is known.
struct ExtentsCall {
  absl::Span<const Operand* const> inputs;
  absl::Span<const FieldSpec> input_specs;
  const FieldSpec& output_spec;
  absl::Span<const float> row_weights;  // 0 for filler.

  const Extents& input() const { return inputs.front()->extents; }
};

// One layer's part of a step. Pointers are null until the step has its memory.
struct LayerCall {
  Backend& backend;
  std::vector<const Operand*> inputs;
  const Operand& output;
  absl::Span<const FieldSpec> input_specs;
  const FieldSpec& output_spec;
  // In the order of Layer::Weights. Backward finds a gradient for each.
  absl::Span<const Variable> weights;
  absl::Span<const float> row_weights;  // 0 for filler.
  Workspace space = {};
  // What a stateful layer carries from batch to batch.
  RnnState state = {};
  bool training = false;
  // Whether Backward follows Forward.
  bool backward = false;
  // Of this layer in this step.
  uint64_t seed = 0;
  // Where these rows start in their batch.
  int64_t first_row = 0;
  // For a layer that runs on the host, and so may fail at once.
  absl::Status* failure = nullptr;

  const Operand& input() const { return *inputs.front(); }
  WeightAndBias weight_and_bias() const { return {weights[0], weights[1]}; }
  DropoutMask Mask(double rate) const {
    return {training ? static_cast<float>(rate) : 0, seed, first_row};
  }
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

  virtual Arity arity() const { return {}; }

  // Checks the options and the inputs. The other methods may rely on it.
  virtual absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const = 0;

  virtual std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> /*inputs*/) const {
    return {};
  }

  // The floats that each lane carries from batch to batch.
  virtual int64_t StateWidth() const { return 0; }

  // The width of Operand::last_state, which it fills if that has memory.
  virtual int64_t LastStateWidth() const { return 0; }
  // Whether it reads that of its input, in place of the values.
  virtual bool ReadsLastState() const { return false; }

  // Whether it treats the width of this input as steps, of any length.
  virtual bool TakesAnyWidth(const FieldSpec& /*input*/) const { return false; }

  // By default the first input's, with the width of the spec.
  virtual absl::StatusOr<Extents> OutputExtents(const ExtentsCall& call) const {
    return call.input().WithWidth(WidthOf(call.output_spec));
  }

  virtual WorkspaceSize WorkspaceFor(const LayerCall& /*call*/) const {
    return {};
  }

  // Fills the output, with zeros in its padding.
  virtual void Forward(const LayerCall& call) const = 0;

  // Adds to the gradients of the weights, and of the inputs that have one. It
  // is not called if there are none of either. It may overwrite the output's.
  virtual void Backward(const LayerCall& call) const = 0;

 private:
  std::string name_;
};

// Ok if each option, given with its name, is at least 1 and of a size that
// cannot overflow a count of weights.
absl::Status ExpectSizes(
    std::initializer_list<std::pair<std::string_view, int64_t>> options);

// Ok for a fraction in [0, 1).
absl::Status ExpectFraction(std::string_view option, double value);

// For Layer::Describe: ", name=value", or nothing if that is the usual value.
template <typename T>
std::string UnlessDefault(const T& usual, std::string_view name,
                          const T& value) {
  return value == usual ? "" : Cat(", ", name, '=', value);
}

}  // namespace shapeline::nn::internal
