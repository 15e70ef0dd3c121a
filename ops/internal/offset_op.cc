#include "shapeline/ops/internal/offset_op.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/numbers.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline::internal {
namespace {

void FillCorner(const Shape& extents, double value,
                const MutableTensorRef& out) {
  if (!IsDenseCorner(extents, out.shape)) {
    for (int64_t row = 0; row < extents[0]; ++row) {
      FillCorner(extents.WithoutFirst(), value, out.row(row));
    }
    return;
  }
  VisitAnyDType(out.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (NumericElement<T>) {
      std::fill_n(reinterpret_cast<T*>(out.data), extents.elements(),
                  static_cast<T>(value));
    }
  });
}

class OffsetKernel final : public WindowKernel {
 public:
  OffsetKernel(const OffsetOp& op, absl::Span<const FieldSpec> inputs)
      : op_(op),
        random_(op.traits().random),
        shares_input_(inputs.size() == 1),
        outputs_(static_cast<int>(op.OutputSpecs(inputs)->size())) {}

  absl::Status Run(KernelCall& call) override {
    for (int output = 0; output < outputs_; ++output) {
      const TensorRef in = call.input(shares_input_ ? 0 : output);
      const MutableTensorRef out = call.output(output);
      const Part part =
          Prepare(in.shape, output, random_ ? call.random() : Random(0),
                  Window::Corner(out.shape), out);
      if (!part.empty()) CopyWindow(in, part.from, part.to);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    SL_ASSIGN_OR_RETURN(const Shape input, call.input.Extents());
    const Part part = Prepare(input, call.output, call.draws, window, out);
    if (!part.empty()) {
      SL_RETURN_IF_ERROR(call.input.Fill(part.from, part.to));
    }
    return true;
  }

  bool Narrows() const override { return true; }

  std::optional<Placement> Within(const FieldSpec& input,
                                  const FieldSpec& output,
                                  int index) const override {
    const std::optional<Shape> whole = FixedExtents(input);
    const std::optional<Shape> box = FixedExtents(output);
    if (random_ || !whole || !box || whole->rank() == 0 ||
        !IsDenseCorner(*box, *whole)) {
      return std::nullopt;
    }
    Shape origin = Window::Corner(*box).origin;
    Random unused(0);
    op_.Place(*whole, index, unused, origin);
    for (int axis = 0; axis < origin.rank(); ++axis) {
      if (origin[axis] < 0 || origin[axis] + (*box)[axis] > (*whole)[axis]) {
        return std::nullopt;
      }
    }
    return Placement{.offset = origin[0] * whole->WithoutFirst().elements() *
                               ElementBytes(input.dtype)};
  }

 private:
  // What is left to copy: a window of the input, to the corner of `to`.
  struct Part {
    Window from;
    MutableTensorRef to;

    bool empty() const { return from.extents.elements() == 0; }
  };

  // Writes the constant where the window reaches outside the input.
  Part Prepare(const Shape& input, int output, Random draws,
               const Window& window, const MutableTensorRef& out) const {
    Part part = {Window::Corner(window.extents), out};
    op_.Place(input, output, draws, part.from.origin);
    int64_t skipped = 0;
    for (int axis = 0; axis < input.rank(); ++axis) {
      const int64_t first = part.from.origin[axis] + window.origin[axis];
      const int64_t begin = std::clamp<int64_t>(first, 0, input[axis]);
      const int64_t end =
          std::clamp<int64_t>(first + window.extents[axis], 0, input[axis]);
      part.from.origin[axis] = begin;
      part.from.extents[axis] = end - begin;
      skipped = skipped * out.shape[axis] + begin - first;
      if (axis == 0) part.to.shape[0] -= begin - first;
    }
    if (part.from.extents != window.extents) {
      // Where only the first axis is padded, the input's rows need no filling.
      const Shape row = window.extents.WithoutFirst();
      const bool rows =
          !part.empty() && part.from.extents.WithoutFirst() == row;
      const int64_t begin =
          rows ? skipped / out.shape.WithoutFirst().elements() : 0;
      const int64_t end = rows ? begin + part.from.extents[0] : 0;
      for (const auto& [first, last] :
           {std::pair(int64_t{0}, begin), std::pair(end, window.extents[0])}) {
        if (first < last)
          FillCorner(row.WithFirst(last - first), op_.fill(),
                     Rows(out, first, last));
      }
    }
    if (!part.empty()) part.to.data += skipped * ElementBytes(out.dtype);
    return part;
  }

  const OffsetOp& op_;
  bool random_;
  bool shares_input_;
  int outputs_;
};

}  // namespace

std::unique_ptr<Kernel> OffsetOp::MakeKernel(
    absl::Span<const FieldSpec> inputs) const {
  return std::make_unique<OffsetKernel>(*this, inputs);
}

}  // namespace shapeline::internal
