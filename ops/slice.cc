#include "shapeline/ops/slice.h"

#include <algorithm>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/offset_op.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class SliceOp final : public OffsetOp {
 public:
  explicit SliceOp(const SliceOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("Slice")
        .Add("axis", options_.axis, 0)
        .Add("begin", options_.begin, 0)
        .Add("end", options_.end, kUnbounded)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.inputs = kAny, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if ((options_.begin < 0) == (options_.end < 0) &&
        options_.end < options_.begin) {
      return Invalid("`end` lies before `begin`");
    }
    // Planning takes the extremes of a drawn length for its worst cases.
    if (options_.begin < 0 && options_.end >= 0 && options_.end != kUnbounded) {
      return Invalid("with `begin` counted from the end, `end` must be too");
    }
    std::vector<FieldSpec> outputs(inputs.begin(), inputs.end());
    Successors successors;
    for (FieldSpec& field : outputs) {
      SL_RETURN_IF_ERROR(RequireNumbers(field));
      SL_ASSIGN_OR_RETURN(const int axis,
                          ResolveAxis(options_.axis, field.rank(), field));
      field.axes[axis] =
          successors.Of(field.axes[axis], Sliced(field.axes[axis]));
    }
    return outputs;
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      const int axis = AxisOf(call.extents[i]);
      call.outputs[i][axis] = Length(call.extents[i][axis]);
    }
    return absl::OkStatus();
  }

  void Place(const Shape& input, int, Random&, Shape& origin) const override {
    origin[AxisOf(input)] = Position(options_.begin, input[AxisOf(input)]);
  }

 private:
  static int64_t Position(int64_t index, int64_t extent) {
    return std::clamp<int64_t>(index < 0 ? index + extent : index, 0, extent);
  }

  int64_t Length(int64_t extent) const {
    return std::max<int64_t>(
        Position(options_.end, extent) - Position(options_.begin, extent), 0);
  }

  int AxisOf(const Shape& shape) const {
    return (options_.axis + shape.rank()) % shape.rank();
  }

  Axis Sliced(const Axis& axis) const {
    const int64_t least = Length(axis.min());
    const int64_t most = Length(axis.max());
    if (least == most) return most;
    const bool to_end = options_.end == kUnbounded;
    if (options_.begin >= 0 && (to_end || options_.end < 0)) {
      return axis.Derive(axis.name(),
                         {.add = (to_end ? 0 : options_.end) - options_.begin});
    }
    return Axis::Variable(axis.name(), least, most);
  }

  SliceOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr Slice(const SliceOptions& options) {
  return std::make_shared<internal::SliceOp>(options);
}

}  // namespace shapeline
