#include "shapeline/ops/trim_to_multiple.h"

#include <algorithm>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/offset_op.h"
#include "shapeline/ops/internal/scales.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class TrimToMultipleOp final : public OffsetOp {
 public:
  explicit TrimToMultipleOp(const TrimToMultipleOptions& options)
      : options_(options), scales_(options.scales) {}

  std::string Describe() const override {
    return Description("TrimToMultiple")
        .Add("multiple", options_.multiple, 1)
        .Add("scales", scales_.ToString(), "")
        .Add("axes", options_.axes, 2)
        .Add("slack", options_.slack, 0)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.inputs = kAny, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (options_.multiple < 1 || options_.axes < 1 || options_.slack < 0) {
      return Invalid(
          "`multiple` and `axes` must be positive, and `slack` not negative");
    }
    SL_RETURN_IF_ERROR(scales_.Check(inputs.size()));
    for (const FieldSpec& input : inputs) {
      SL_RETURN_IF_ERROR(RequireNumbers(input, options_.axes));
    }
    std::vector<FieldSpec> outputs(inputs.begin(), inputs.end());
    for (int axis = 0; axis < options_.axes; ++axis) {
      const int64_t least = Steps(
          inputs, [&](const FieldSpec& in) { return in.axes[axis].min(); });
      const int64_t most = Steps(
          inputs, [&](const FieldSpec& in) { return in.axes[axis].max(); });
      const bool bounded = std::ranges::any_of(inputs, [&](const auto& in) {
        return in.axes[axis].max() != kUnbounded;
      });
      Successors by_scale;
      for (size_t i = 0; i < outputs.size(); ++i) {
        Axis& trimmed = outputs[i].axes[axis];
        trimmed = by_scale.Of(
            scales_[i],
            least == most
                ? Axis(most * scales_[i])
                : Axis::Variable(trimmed.name(), least * scales_[i],
                                 bounded ? most * scales_[i] : kUnbounded));
      }
    }
    return outputs;
  }

  absl::Status Check(CheckCall& call) const override {
    bool trimmed = false;
    for (int axis = 0; axis < options_.axes; ++axis) {
      const int64_t steps = StepsAlong(call.extents, axis);
      for (size_t i = 0; i < call.extents.size(); ++i) {
        trimmed |= call.extents[i][axis] != steps * scales_[i];
        for (size_t j = 0; j < call.extents.size(); ++j) {
          const int64_t gap = call.extents[i][axis] * scales_[j] -
                              call.extents[j][axis] * scales_[i];
          if (gap < (options_.slack + 1) * scales_[i] * scales_[j]) continue;
          return BadData(
              "the sizes differ by more than rounding: ", scales_.Sizes(call),
              "; check the pairing and `scales`, or raise `slack`");
        }
      }
    }
    call.counts.Add("records trimmed", trimmed ? 1 : 0);
    return absl::OkStatus();
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    for (int axis = 0; axis < options_.axes; ++axis) {
      const int64_t steps = StepsAlong(call.extents, axis);
      for (size_t i = 0; i < call.outputs.size(); ++i) {
        call.outputs[i][axis] = steps * scales_[i];
      }
    }
    return absl::OkStatus();
  }

  void Place(const Shape&, int, Random&, Shape&) const override {}

 private:
  // The steps that remain of fields with these extents.
  template <typename Field, typename Extent>
  int64_t Steps(absl::Span<const Field> fields, const Extent& extent) const {
    int64_t steps = kUnbounded;
    for (size_t i = 0; i < fields.size(); ++i) {
      steps = std::min(steps, extent(fields[i]) / scales_[i]);
    }
    return steps - steps % options_.multiple;
  }

  int64_t StepsAlong(absl::Span<const Shape> extents, int axis) const {
    return Steps(extents, [&](const Shape& shape) { return shape[axis]; });
  }

  TrimToMultipleOptions options_;
  Scales scales_;
};

}  // namespace
}  // namespace internal

OpPtr TrimToMultiple(const TrimToMultipleOptions& options) {
  return std::make_shared<internal::TrimToMultipleOp>(options);
}

}  // namespace shapeline
