#include "shapeline/ops/shift_targets.h"

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/offset_op.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class ShiftTargetsOp final : public OffsetOp {
 public:
  explicit ShiftTargetsOp(std::optional<double> start) : start_(start) {}

  std::string Describe() const override {
    Description description("ShiftTargets");
    if (start_) description.Add("start", *start_);
    return description.str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(ShiftTargetsOptions{start_}),
                        {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(RequireNumbers(inputs[0], 1));
    FieldSpec targets = inputs[0];
    Axis& steps = targets.axes[0];
    if (!start_) steps = steps.Derive(steps.name(), {.add = -1});
    FieldSpec shifted = targets;
    if (start_) SL_RETURN_IF_ERROR(AdmitValue(*start_, shifted));
    return std::vector{shifted, targets};
  }

  void Place(const Shape&, int output, Random&, Shape& origin) const override {
    origin[0] = start_ ? output - 1 : output;
  }

  double fill() const override { return start_.value_or(0); }

 private:
  std::optional<double> start_;
};

}  // namespace
}  // namespace internal

OpPtr ShiftTargets(const ShiftTargetsOptions& options) {
  return std::make_shared<internal::ShiftTargetsOp>(options.start);
}

}  // namespace shapeline
