#include "shapeline/pipeline/internal/graph/bucket_spec.h"

#include <algorithm>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/batch_spec.h"
#include "shapeline/pipeline/internal/graph/spec_rules.h"

namespace shapeline::internal {
namespace {

absl::Status CheckOptions(const BucketOptions& options) {
  const auto& boundaries = options.boundaries;
  if ((options.budget > 0) == !boundaries.empty()) {
    return Invalid("give either a positive `budget`, or `boundaries`");
  }
  if (options.trim &&
      (options.padded_lengths != 0 || options.pad_to_boundary)) {
    return Invalid("it cannot both trim and round lengths up");
  }
  if (boundaries.empty()) {
    if (!options.batch_sizes.empty() || options.pad_to_boundary) {
      return Invalid("`batch_sizes` and `pad_to_boundary` need `boundaries`");
    }
    if (options.max_rows < 0 || options.padded_lengths < 0) {
      return Invalid("`max_rows` and `padded_lengths` cannot be negative");
    }
    if (options.second_field.empty() != (options.second_budget <= 0)) {
      return Invalid(
          "`second_field` and a positive `second_budget` go together");
    }
    return absl::OkStatus();
  }
  if (options.max_rows != 0 || options.padded_lengths != 0 ||
      !options.second_field.empty() || options.second_budget != 0) {
    return Invalid(
        "`max_rows`, `padded_lengths` and `second_field` need a `budget`");
  }
  if (boundaries.front() < 1 ||
      std::ranges::adjacent_find(boundaries, std::greater_equal()) !=
          boundaries.end()) {
    return Invalid("the boundaries must be positive, and rise");
  }
  if (options.batch_sizes.size() != boundaries.size() ||
      std::ranges::min(options.batch_sizes) < 1) {
    return Invalid(
        "each boundary needs a positive batch size; for records "
        "beyond the last boundary there is `overlong`");
  }
  return absl::OkStatus();
}

absl::StatusOr<BucketAxis> FindAxis(const Spec& spec, const std::string& name,
                                    int64_t limit, bool trim) {
  SL_ASSIGN_OR_RETURN(const int index, spec.IndexOf(name));
  FieldSpec field = spec.fields[index];
  ForgetPartLengths(field);
  if (field.rank() == 0) return Invalid(field, " has no axis to group by");
  const auto found = std::ranges::find_if(field.axes, &Axis::has_lengths);
  const int axis = found == field.axes.end() ? 0 : found - field.axes.begin();
  if (trim) SL_RETURN_IF_ERROR(RequirePlanned(field, axis));
  if (field.axes[axis].fixed() && field.axes[axis].has_lengths()) {
    return Invalid(field, " is always padded to one length; use Batch");
  }
  return BucketAxis{name,
                    index,
                    axis,
                    AxisAccess::Variable(field.axes[axis]),
                    AxisAccess::Multiple(field.axes[axis]),
                    limit};
}

}  // namespace

absl::Status Bucketing::CheckLength(const BucketAxis& axis,
                                    int64_t length) const {
  if (length <= axis.limit) return absl::OkStatus();
  return BadData(Quote(axis.name), " has the length ", length, ", beyond the ",
                 options.budget > 0 ? "budget" : "last boundary", " of ",
                 axis.limit, "; raise that, or set `overlong`");
}

std::string Describe(const BucketOptions& options) {
  std::string text = Cat("BucketByLength(", options.field);
  const auto add = [&](bool given, const auto&... pieces) {
    if (given) text += Cat(", ", pieces...);
  };
  add(options.budget != 0, "budget=", options.budget);
  add(options.max_rows != 0, "max_rows=", options.max_rows);
  add(!options.second_field.empty(), options.second_field,
      ", second_budget=", options.second_budget);
  add(options.padded_lengths != 0, "padded_lengths=", options.padded_lengths);
  add(!options.boundaries.empty(), "boundaries=[",
      Join(options.boundaries, ", "), "], batch_sizes=[",
      Join(options.batch_sizes, ", "), ']');
  add(options.pad_to_boundary, "pad_to_boundary");
  add(options.trim, "trim");
  add(options.overlong == Overlong::kDrop, "overlong=drop");
  add(options.overlong == Overlong::kAlone, "overlong=alone");
  return text + ')';
}

absl::StatusOr<Bucketing> BucketSpec(Spec& spec, const BucketOptions& options) {
  SL_RETURN_IF_ERROR(CheckOptions(options));
  Bucketing bucketing = {options, {}};
  SL_ASSIGN_OR_RETURN(
      bucketing.axes.emplace_back(),
      FindAxis(spec, options.field,
               options.budget > 0 ? options.budget : options.boundaries.back(),
               options.trim));
  bucketing.axes[0].boundaries = options.boundaries;
  if (!options.second_field.empty()) {
    SL_ASSIGN_OR_RETURN(bucketing.axes.emplace_back(),
                        FindAxis(spec, options.second_field,
                                 options.second_budget, options.trim));
    if (bucketing.axes[0].variable == bucketing.axes[1].variable) {
      return Invalid("the two fields share their axis, so name only one");
    }
  }
  int64_t max_rows = options.max_rows > 0 ? options.max_rows : kUnbounded;
  if (options.budget <= 0) max_rows = std::ranges::max(options.batch_sizes);
  AddRowAxis(spec, Axis::Variable("batch", 1, max_rows));
  spec.row_order = RowOrder::kShuffled;
  return bucketing;
}

}  // namespace shapeline::internal
