#include "shapeline/ops/reshape.h"

#include <algorithm>
#include <numeric>

#include "shapeline/base/text.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

class ReshapeKernel final : public WindowKernel {
 public:
  absl::Status Run(KernelCall& call) override {
    Copy(call.input(0), call.output(0));
    return absl::OkStatus();
  }

  // Passes on a window that cuts only the leading axes that both sides share.
  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    SL_ASSIGN_OR_RETURN(const Shape input, call.input.Extents());
    Window from = Window::Corner(input);
    MutableTensorRef to = {out.dtype, out.data, input};
    bool shared = true;
    for (int axis = 0; axis < call.extents.rank(); ++axis) {
      shared &= axis < input.rank() && input[axis] == call.extents[axis];
      if (shared) {
        from.origin[axis] = window.origin[axis];
        from.extents[axis] = window.extents[axis];
        to.shape[axis] = out.shape[axis];
      } else if (window.extents[axis] != call.extents[axis] ||
                 out.shape[axis] != call.extents[axis]) {
        return false;
      }
    }
    SL_RETURN_IF_ERROR(call.input.Fill(from, to));
    return true;
  }
};

class ReshapeOp final : public Op {
 public:
  explicit ReshapeOp(const ReshapeOptions& options)
      : keep_(options.keep),
        shape_(options.shape),
        open_(std::ranges::count(shape_, kAny)) {
    for (const int64_t extent : shape_) given_ *= extent == kAny ? 1 : extent;
  }

  std::string Describe() const override {
    return Description("Reshape")
        .Add("keep", keep_, 0)
        .Add("shape", shape_)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(ReshapeOptions{keep_, shape_}),
                        {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& input = inputs[0];
    if (open_ > 1 || std::ranges::any_of(shape_, [](int64_t extent) {
          return extent < 1 && extent != kAny;
        })) {
      return Invalid("`shape` takes positive extents, and at most one kAny");
    }
    if (keep_ < 0 || keep_ > input.rank()) {
      return Invalid("cannot keep ", CountOf(keep_, "axis", "axes"), " of ",
                     input);
    }
    int64_t fixed = 1;
    std::vector<Axis> variables;
    for (int axis = keep_; axis < input.rank(); ++axis) {
      const Axis& each = input.axes[axis];
      each.has_lengths() ? variables.push_back(each)
                         : void(fixed *= each.max());
    }
    if (variables.empty() && !Fits(fixed)) {
      return Invalid(input, " does not fit the shape ", shape_);
    }
    FieldSpec output = input;
    output.axes.erase(output.axes.begin() + keep_, output.axes.end());
    for (const int64_t extent : shape_) {
      output.axes.push_back(extent == kAny ? Rest(fixed, variables) : extent);
    }
    if (output.rank() == 0 || input.rank() == 0 ||
        !output.axes[0].SameAs(input.axes[0])) {
      SL_RETURN_IF_ERROR(RequireMovableFirstAxis(input));
      output.rate = 0;
    }
    return std::vector{output};
  }

  absl::Status Check(CheckCall& call) const override {
    if (Fits(Elements(call.extents[0]))) return absl::OkStatus();
    return BadData("the extents ", call.extents[0], " do not fit the shape ",
                   shape_);
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    const auto open = std::ranges::find(shape_, kAny) - shape_.begin();
    call.outputs[0][keep_ + static_cast<int>(open)] =
        Elements(call.extents[0]) / given_;
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<ReshapeKernel>();
  }

 private:
  // Of the axes that are not kept.
  int64_t Elements(const Shape& input) const {
    return std::accumulate(input.begin() + keep_, input.end(), int64_t{1},
                           std::multiplies());
  }

  bool Fits(int64_t elements) const {
    return open_ == 0 ? elements == given_ : elements % given_ == 0;
  }

  // The axis that kAny stands for.
  Axis Rest(int64_t fixed, const std::vector<Axis>& variables) const {
    if (variables.empty() || fixed == 0) return fixed / given_;
    if (variables.size() > 1) return Axis::Variable("length");
    const int64_t common = std::gcd(fixed, given_);
    return variables[0].Derive(
        "length", {.multiply = fixed / common, .divide = given_ / common});
  }

  int keep_;
  Shape shape_;
  int64_t open_;       // How many extents are kAny.
  int64_t given_ = 1;  // The product of the others.
};

class SqueezeOp final : public Op {
 public:
  explicit SqueezeOp(int axis) : axis_(axis) {}

  std::string Describe() const override {
    return Description("Squeeze").Add("axis", axis_).str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(SqueezeOptions{axis_}), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    FieldSpec field = inputs[0];
    SL_ASSIGN_OR_RETURN(const int axis,
                        ResolveAxis(axis_, field.rank(), field));
    if (field.axes[axis].min() > 1 || field.axes[axis].max() < 1) {
      return Invalid("axis ", axis, " of ", field, " is not 1");
    }
    field.axes.erase(field.axes.begin() + axis);
    if (axis == 0) field.rate = 0;
    return std::vector{field};
  }

  absl::Status Check(CheckCall& call) const override {
    const Shape& extents = call.extents[0];
    const int axis = (axis_ + extents.rank()) % extents.rank();
    if (extents[axis] == 1) return absl::OkStatus();
    return BadData("axis ", axis, " of the extents ", extents, " is not 1");
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<ReshapeKernel>();
  }

 private:
  int axis_;
};

}  // namespace
}  // namespace internal

OpPtr Reshape(const ReshapeOptions& options) {
  return std::make_shared<internal::ReshapeOp>(options);
}

OpPtr Squeeze(const SqueezeOptions& options) {
  return std::make_shared<internal::SqueezeOp>(options.axis);
}

}  // namespace shapeline
