#include "shapeline/ops/transpose.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/ops/internal/strided.h"

namespace shapeline {
namespace internal {
namespace {

class TransposeOp final : public Op {
 public:
  explicit TransposeOp(std::vector<int> axes) : axes_(std::move(axes)) {}

  std::string Describe() const override {
    return Cat("Transpose(", Join(axes_, ", "), ')');
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(TransposeOptions{axes_}), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& input = inputs[0];
    SL_RETURN_IF_ERROR(RequireNumbers(input, 2));
    std::vector<int> each(input.rank());
    std::iota(each.begin(), each.end(), 0);
    if (!axes_.empty() && !std::ranges::is_permutation(axes_, each)) {
      return Invalid("`axes` must name each axis of ", input, " once");
    }
    const Shape order = Order(input.rank());
    FieldSpec output = input;
    for (int axis = 0; axis < input.rank(); ++axis) {
      output.axes[axis] = input.axes[order[axis]];
    }
    if (order[0] != 0) {
      SL_RETURN_IF_ERROR(RequireMovableFirstAxis(input));
      output.rate = 0;
    }
    return std::vector{output};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return Kernel::From([order = Order(inputs[0].rank())](KernelCall& call) {
      Strided values(call.input(0));
      values.Permute(order);
      values.CopyTo(call.output(0).data);
      return absl::OkStatus();
    });
  }

 private:
  Shape Order(int rank) const {
    Shape order;
    for (int axis = 0; axis < rank; ++axis) {
      order.push_back(axes_.empty() ? axis : axes_[axis]);
    }
    if (axes_.empty()) std::swap(order[0], order[1]);
    return order;
  }

  std::vector<int> axes_;
};

}  // namespace
}  // namespace internal

OpPtr Transpose(const TransposeOptions& options) {
  return std::make_shared<internal::TransposeOp>(options.axes);
}

}  // namespace shapeline
