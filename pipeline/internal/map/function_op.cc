#include "shapeline/pipeline/internal/map/function_op.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "shapeline/base/errors.h"

namespace shapeline {
namespace internal {
namespace {

using detail::RunFunction;

class UserFunctionKernel final : public Kernel {
 public:
  UserFunctionKernel(const RunFunction& run, const RunFunction& measure)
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

template <typename T>
T ElementOrDefault(const std::vector<T>& values, size_t index) {
  return index < values.size() ? values[index] : T();
}

std::vector<TensorType> TypesLike(absl::Span<const FieldSpec> fields) {
  std::vector<TensorType> types;
  for (const FieldSpec& field : fields) {
    Shape extents;
    for (const Axis& axis : field.axes) {
      extents.push_back(axis.has_lengths() ? kAny : axis.max());
    }
    types.push_back({field.dtype, extents});
  }
  return types;
}

class FunctionOp final : public Op {
 public:
  FunctionOp(UserFunction function, FunctionOptions options)
      : function_(std::move(function)), options_(std::move(options)) {}

  std::string Describe() const override { return options_.name; }

  OpTraits traits() const override {
    Sizing sizing = Sizing::kRule;
    if (function_.measure) {
      sizing = Sizing::kMeasured;
    } else if (!options_.extents && GivesExtents()) {
      sizing = options_.bound > 0 ? Sizing::kBounded : Sizing::kMeasured;
    }
    return {.inputs = function_.inputs
                          ? static_cast<int>(function_.inputs->size())
                          : static_cast<int>(kAny),
            .sizing = sizing,
            .random = function_.random,
            .version = options_.version,
            .identity = options_.name,
            .options = ExactOptions(sizing)};
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (!function_.run) return Invalid("the function is empty");
    for (size_t i = 0; function_.inputs && i < inputs.size(); ++i) {
      SL_RETURN_IF_ERROR(CheckInput(inputs[i], (*function_.inputs)[i]));
    }
    if (options_.extents && function_.random) {
      return Invalid(
          "an extents rule cannot see the function's draws; return an Array "
          "with a `bound`, or write an Op with Axis::DeriveRandom");
    }
    const std::vector<TensorType> types =
        function_.outputs.value_or(TypesLike(inputs));
    std::vector<FieldSpec> outputs;
    for (size_t i = 0; i < types.size(); ++i) {
      const bool follows =
          i < function_.first_sized && !options_.extents && !function_.measure;
      SL_ASSIGN_OR_RETURN(
          outputs.emplace_back(),
          OutputSpec(types[i], inputs[std::min(i, inputs.size() - 1)], follows,
                     ElementOrDefault(function_.details, i)));
    }
    return outputs;
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    options_.extents(call.extents, call.outputs);
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<UserFunctionKernel>(function_.run,
                                                function_.measure);
  }

 private:
  bool GivesExtents() const {
    if (!function_.outputs) return function_.first_sized == 0;
    const std::vector<TensorType>& outputs = *function_.outputs;
    return std::any_of(
        outputs.begin() + std::min(function_.first_sized, outputs.size()),
        outputs.end(), HasAny);
  }

  // Part of the loader state's format.
  std::string ExactOptions(Sizing sizing) const {
    std::string text = Cat(static_cast<int>(sizing), ' ', function_.random, ' ',
                           static_cast<bool>(options_.extents), ' ',
                           options_.bound, ' ', options_.rate);
    if (options_.range) {
      text += Cat(" range ", options_.range->begin, ' ', options_.range->end);
    }
    for (size_t i = 0; i < function_.details.size(); ++i) {
      const OutputDetails& own = function_.details[i];
      if (own.range)
        text +=
            Cat(" range of ", i, ' ', own.range->begin, ' ', own.range->end);
      if (own.rate != 0) text += Cat(" rate of ", i, ' ', own.rate);
      if (!own.bounds.empty())
        text += Cat(" bounds of ", i, ' ', Join(own.bounds, " "));
    }
    if (!function_.outputs) return text;
    for (const TensorType& type : *function_.outputs) {
      text += Cat(" out ", static_cast<int>(type.dtype), ' ',
                  Join(type.extents, " "));
    }
    return text;
  }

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
                                       const FieldSpec& input, bool follows,
                                       const OutputDetails& own) const {
    FieldSpec output = {.dtype = type.dtype,
                        .rate = own.rate != 0 ? own.rate : options_.rate};
    if (!function_.outputs && output.rate == 0) output.rate = input.rate;
    if (IsInteger(type.dtype))
      output.range = own.range ? own.range : options_.range;
    for (int axis = 0; axis < type.extents.rank(); ++axis) {
      if (type.extents[axis] != kAny) {
        output.axes.emplace_back(type.extents[axis]);
      } else if (!follows) {
        std::string name = ElementOrDefault(own.axis_names, axis);
        if (name.empty()) name = axis == 0 ? "length" : Cat("axis", axis);
        int64_t bound = ElementOrDefault(own.bounds, axis);
        if (bound <= 0)
          bound = options_.bound > 0 ? options_.bound : kUnbounded;
        output.axes.push_back(Axis::Variable(std::move(name), 0, bound));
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

  UserFunction function_;
  FunctionOptions options_;
};

}  // namespace

UserFunction UserFunction::From(detail::Signature signature, RunFunction run) {
  const size_t filled =
      signature.outputs.size() - (signature.returns_output ? 1 : 0);
  return {.run = std::move(run),
          .inputs = std::move(signature.inputs),
          .outputs = std::move(signature.outputs),
          .random = signature.random,
          .first_sized = filled};
}

UserFunction UserFunction::From(DynamicFunction function) {
  const auto given = [](const std::vector<TensorType>& types) {
    return types.empty() ? std::nullopt : std::optional(types);
  };
  return {.run = std::move(function.run),
          .inputs = given(function.inputs),
          .outputs = given(function.outputs),
          .random = function.random,
          .first_sized = function.sets_extents ? 0 : SIZE_MAX,
          .details = std::move(function.details)};
}

OpPtr MakeFunctionOp(UserFunction function, FunctionOptions options) {
  return std::make_shared<FunctionOp>(std::move(function), std::move(options));
}

OpPtr MakePredicateOp(ValuesPredicate keep, size_t fields,
                      const FilterOptions& options) {
  UserFunction function = {.outputs =
                               std::vector<TensorType>{{DType::kU8, {}}}};
  if (keep) {
    function.run = [keep = std::move(keep), fields](KernelCall& call) {
      absl::InlinedVector<TensorRef, 2> values(fields);
      for (int i = 0; i < std::ssize(values); ++i) values[i] = call.input(i);
      SL_ASSIGN_OR_RETURN(const bool kept, keep(values));
      call.output(0).As<uint8_t>()() = kept ? 1 : 0;
      return absl::OkStatus();
    };
  }
  return MakeFunctionOp(std::move(function), {.version = options.version});
}

bool IsFunctionOp(const Op& op) {
  return dynamic_cast<const FunctionOp*>(&op) != nullptr;
}

}  // namespace internal

OpPtr detail::MakeErasedOp(Signature signature, RunFunction run,
                           FunctionOptions options) {
  return internal::MakeFunctionOp(
      internal::UserFunction::From(std::move(signature), std::move(run)),
      std::move(options));
}

}  // namespace shapeline
