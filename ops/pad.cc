#include "shapeline/ops/pad.h"

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/offset_op.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class PadOp final : public OffsetOp {
 public:
  explicit PadOp(const PadOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("Pad")
        .Add("axis", options_.axis, 0)
        .Add("before", options_.before, 0)
        .Add("after", options_.after, 0)
        .Add("multiple", options_.multiple, 1)
        .Add("to", options_.to, 0)
        .Add("value", options_.value, 0)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.inputs = kAny, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (options_.before < 0 || options_.after < 0 || options_.to < 0 ||
        options_.multiple < 1) {
      return Invalid(
          "`before`, `after` and `to` cannot be negative, nor `multiple` 0");
    }
    if (options_.to != 0 && options_.multiple != 1) {
      return Invalid("give `to` or `multiple`, not both");
    }
    std::vector<FieldSpec> outputs(inputs.begin(), inputs.end());
    Successors successors;
    for (FieldSpec& field : outputs) {
      SL_RETURN_IF_ERROR(RequireNumbers(field));
      SL_ASSIGN_OR_RETURN(const int index,
                          ResolveAxis(options_.axis, field.rank(), field));
      SL_RETURN_IF_ERROR(AdmitValue(options_.value, field));
      Axis& axis = field.axes[index];
      const int64_t least = Length(axis.min());
      const int64_t most = Length(axis.max());
      axis = successors.Of(
          axis, least == most ? Axis(most)
                              : Axis::Variable(axis.name(), least, most));
    }
    return outputs;
  }

  absl::Status Check(CheckCall& call) const override {
    for (size_t i = 0; options_.to != 0 && i < call.extents.size(); ++i) {
      const int64_t needed = options_.before + options_.after +
                             call.extents[i][AxisOf(call.extents[i])];
      if (needed <= options_.to) continue;
      return BadData(Quote(call.specs[i].name), " needs a length of ", needed,
                     ", but `to` is ", options_.to,
                     "; raise it, or Slice first");
    }
    return absl::OkStatus();
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      const int axis = AxisOf(call.extents[i]);
      call.outputs[i][axis] = Length(call.extents[i][axis]);
    }
    return absl::OkStatus();
  }

  void Place(const Shape& input, int, Random&, Shape& origin) const override {
    origin[AxisOf(input)] = -options_.before;
  }

  double fill() const override { return options_.value; }

 private:
  int64_t Length(int64_t extent) const {
    if (options_.to != 0) return options_.to;
    if (extent == kUnbounded) return extent;
    const int64_t up =
        options_.before + extent + options_.after + options_.multiple - 1;
    return up - up % options_.multiple;
  }

  int AxisOf(const Shape& shape) const {
    return (options_.axis + shape.rank()) % shape.rank();
  }

  PadOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr Pad(const PadOptions& options) {
  return std::make_shared<internal::PadOp>(options);
}

}  // namespace shapeline
