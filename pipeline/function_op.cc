#include "shapeline/pipeline/function_op.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline::detail {
namespace {

using internal::Invalid;

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(const RunFunction& run, const RunFunction& measure)
      : run_(run), measure_(measure ? measure : run) {}

  absl::Status Run(KernelCall& call) override { return run_(call); }
  absl::Status Measure(KernelCall& call, Counts&) override {
    return measure_(call);
  }

 private:
  const RunFunction& run_;
  const RunFunction& measure_;
};

bool HasAny(const TensorType& type) {
  return std::ranges::count(type.extents, kAny) > 0;
}

class FunctionOp final : public Op {
 public:
  FunctionOp(Signature signature, RunFunction run, FunctionOptions options,
             RunFunction measure)
      : signature_(std::move(signature)),
        run_(std::move(run)),
        measure_(std::move(measure)),
        options_(std::move(options)) {}

  std::string Describe() const override { return options_.name; }

  OpTraits traits() const override {
    Sizing sizing = Sizing::kRule;
    if (measure_) {
      sizing = Sizing::kMeasured;
    } else if (!options_.extents && signature_.returns_output &&
               HasAny(signature_.outputs.back())) {
      sizing = options_.bound > 0 ? Sizing::kBounded : Sizing::kMeasured;
    }
    return {.inputs = static_cast<int>(signature_.inputs.size()),
            .sizing = sizing,
            .random = signature_.random,
            .version = options_.version};
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    for (size_t i = 0; i < inputs.size(); ++i) {
      SL_RETURN_IF_ERROR(CheckInput(inputs[i], signature_.inputs[i]));
    }
    if (options_.extents && signature_.random) {
      return Invalid(
          "an extents rule cannot see the function's draws; return an Array "
          "with a `bound`, or write an Op with Axis::DeriveRandom");
    }
    std::vector<FieldSpec> outputs;
    for (size_t i = 0; i < signature_.outputs.size(); ++i) {
      const bool returned =
          signature_.returns_output && i + 1 == signature_.outputs.size();
      SL_ASSIGN_OR_RETURN(
          outputs.emplace_back(),
          OutputSpec(signature_.outputs[i],
                     inputs[std::min(i, inputs.size() - 1)],
                     /*follows=*/!returned && !options_.extents && !measure_));
    }
    return outputs;
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    options_.extents(call.extents, call.outputs);
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<FunctionKernel>(run_, measure_);
  }

 private:
  static absl::Status CheckInput(const FieldSpec& input,
                                 const TensorType& type) {
    SL_RETURN_IF_ERROR(input.Expect(type.dtype, type.extents));
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (type.extents[axis] != kAny && input.axes[axis].has_lengths()) {
        return Invalid("records of ", input, " can be shorter along axis ",
                       axis,
                       ", and are padded only in a batch; take it as kAny");
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<FieldSpec> OutputSpec(const TensorType& type,
                                       const FieldSpec& input,
                                       bool follows) const {
    FieldSpec output = {.dtype = type.dtype, .rate = options_.rate};
    if (IsInteger(type.dtype)) output.range = options_.range;
    for (int axis = 0; axis < type.extents.rank(); ++axis) {
      if (type.extents[axis] != kAny) {
        output.axes.emplace_back(type.extents[axis]);
      } else if (!follows) {
        output.axes.push_back(Axis::Variable(
            axis == 0 ? "length" : internal::Cat("axis", axis), 0,
            options_.bound > 0 ? options_.bound : kUnbounded));
      } else if (axis < input.rank()) {
        output.axes.push_back(input.axes[axis]);
        if (axis == 0 && output.rate == 0) output.rate = input.rate;
      } else {
        return Invalid("axis ", axis, " of the output ", type.dtype,
                       type.extents, " has no axis of ", input,
                       " to follow; give `extents`, or return an Array");
      }
    }
    return output;
  }

  Signature signature_;
  RunFunction run_;
  RunFunction measure_;
  FunctionOptions options_;
};

}  // namespace

bool IsFunctionOp(const Op& op) {
  return dynamic_cast<const FunctionOp*>(&op) != nullptr;
}

OpPtr MakeErasedOp(Signature signature, RunFunction run,
                   FunctionOptions options, RunFunction measure) {
  return std::make_shared<FunctionOp>(std::move(signature), std::move(run),
                                      std::move(options), std::move(measure));
}

}  // namespace shapeline::detail
