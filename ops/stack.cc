#include "shapeline/ops/stack.h"

#include <algorithm>
#include <cstring>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/ops/internal/strided.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

// Makes `stacked` describe the values of `next` too.
absl::Status StackOnto(const FieldSpec& next, FieldSpec& stacked) {
  bool fits = next.dtype == stacked.dtype && next.rank() == stacked.rank() &&
              next.rate == stacked.rate;
  for (int axis = 0; fits && axis < next.rank(); ++axis) {
    fits = next.axes[axis].min() <= stacked.axes[axis].max() &&
           stacked.axes[axis].min() <= next.axes[axis].max();
  }
  if (!fits) return Invalid("cannot stack ", stacked, " and ", next);
  if (next.draw != stacked.draw) {
    return Invalid(Quote(stacked.name), " and ", Quote(next.name),
                   " were not cropped or flipped by the same draws; give both "
                   "to each of those stages");
  }
  if (next.vocabulary != stacked.vocabulary) stacked.vocabulary.reset();
  if (next.range && stacked.range) {
    stacked.range = {std::min(next.range->begin, stacked.range->begin),
                     std::max(next.range->end, stacked.range->end)};
  } else {
    stacked.range.reset();
  }
  return absl::OkStatus();
}

class StackKernel final : public Kernel {
 public:
  StackKernel(int fields, int axis) : fields_(fields), axis_(axis) {}

  absl::Status Run(KernelCall& call) override {
    const TensorRef first = call.input(0);
    for (int i = 1; i < fields_; ++i) {
      // Open sees only the worst cases of lengths that are drawn.
      if (call.input(i).shape != first.shape) {
        return BadData("cannot stack the extents ", first.shape, " and ",
                       call.input(i).shape);
      }
    }
    const MutableTensorRef out = call.output(0);
    if (first.shape.elements() == 0) return absl::OkStatus();
    // Each input is [rows, width], and the output [rows, fields, width].
    int64_t rows = 1;
    for (int axis = 0; axis < axis_; ++axis) rows *= first.shape[axis];
    const int64_t width = first.shape.elements() / rows;
    const int64_t row_bytes = first.bytes() / rows;
    // So many rows of every field stay in the cache.
    const int64_t step = std::max<int64_t>(8192 / row_bytes, 1);
    for (int64_t row = 0; row < rows; row += step) {
      const int64_t count = std::min(step, rows - row);
      layers_.Reset(first.dtype, {fields_, count, width});
      for (int i = 0; i < fields_; ++i) {
        std::memcpy(layers_.ref().row(i).data,
                    call.input(i).data + row * row_bytes, count * row_bytes);
      }
      Strided values(layers_.ref());
      values.SwapAxes(0, 1);
      values.CopyTo(out.data + row * fields_ * row_bytes);
    }
    return absl::OkStatus();
  }

 private:
  int fields_;
  int axis_;
  Tensor layers_;
};

class StackOp final : public Op {
 public:
  explicit StackOp(int axis) : axis_(axis) {}

  std::string Describe() const override {
    return Description("Stack").Add("axis", axis_).str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(StackOptions{axis_}),
                        {.inputs = kAny, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    FieldSpec stacked = inputs[0];
    SL_RETURN_IF_ERROR(RequireNumbers(stacked));
    for (const FieldSpec& next : inputs) {
      SL_RETURN_IF_ERROR(StackOnto(next, stacked));
    }
    SL_ASSIGN_OR_RETURN(const int axis,
                        ResolveAxis(axis_, stacked.rank() + 1, stacked));
    if (axis == 0) {
      SL_RETURN_IF_ERROR(RequireMovableFirstAxis(stacked));
      stacked.rate = 0;
    }
    stacked.axes.insert(stacked.axes.begin() + axis, Axis(std::ssize(inputs)));
    return std::vector{stacked};
  }

  absl::Status Check(CheckCall& call) const override {
    for (size_t i = 1; i < call.extents.size(); ++i) {
      if (call.extents[i] == call.extents[0]) continue;
      return BadData(Quote(call.specs[0].name), " is ", call.extents[0],
                     ", but ", Quote(call.specs[i].name), " is ",
                     call.extents[i]);
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    const int rank = inputs[0].rank() + 1;
    return std::make_unique<StackKernel>(inputs.size(), (axis_ + rank) % rank);
  }

 private:
  int axis_;
};

}  // namespace
}  // namespace internal

OpPtr Stack(const StackOptions& options) {
  return std::make_shared<internal::StackOp>(options.axis);
}

}  // namespace shapeline
