#include "shapeline/pipeline/internal/graph/bucket_spec.h"

#include <algorithm>

#include "absl/numeric/int128.h"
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
  if (options.trim && (options.padded_lengths != 0 || options.pad_to_boundary ||
                       options.pad_to_multiple != 1)) {
    return Invalid("it cannot both trim and round lengths up");
  }
  if (options.overlong == Overlong::kSplit ||
      options.overlong == Overlong::kCut) {
    return Invalid(
        "only Pack splits or cuts overlong records; use Slice or Frame before "
        "this stage");
  }
  if (options.quadratic_length < 0 || options.balanced_ranks < 0) {
    return Invalid(
        "`quadratic_length` and `balanced_ranks` cannot be negative");
  }
  if (options.both_axes && !options.second_field.empty()) {
    return Invalid("give `both_axes` or a `second_field`, but not both");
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
  if (options.both_axes || options.quadratic_length != 0) {
    return Invalid("`both_axes` and `quadratic_length` need a `budget`");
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

// The field's first axis with lengths, from `first` on.
absl::StatusOr<BucketAxis> FindAxis(const Spec& spec, const std::string& name,
                                    int64_t limit, bool trim, int first = 0) {
  SL_ASSIGN_OR_RETURN(const int index, spec.IndexOf(name));
  FieldSpec field = spec.fields[index];
  ForgetPartLengths(field);
  if (field.rank() == 0) return Invalid(field, " has no axis to group by");
  const auto found = std::ranges::find_if(field.axes.begin() + first,
                                          field.axes.end(), &Axis::has_lengths);
  if (first > 0 && found == field.axes.end()) {
    return Invalid("`both_axes` needs two axes with lengths, but found ",
                   field);
  }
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

BucketLengths Bucketing::AtBoundaries(BucketLengths lengths) const {
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t bucket = axes[i].BucketOf(lengths[i]);
    if (bucket < axes[i].boundaries.size())
      lengths[i] = axes[i].boundaries[bucket];
  }
  return lengths;
}

int64_t Bucketing::RowsFor(const BucketLengths& lengths) const {
  if (options.budget <= 0) {
    const size_t bucket = axes[0].BucketOf(lengths[0]);
    return bucket < options.batch_sizes.size() ? options.batch_sizes[bucket]
                                               : 0;
  }
  const auto padded = [&](size_t i) {
    return RoundUp(std::max<int64_t>(lengths[i], 1), options.pad_to_multiple,
                   axes[i].multiple);
  };
  int64_t rows = options.max_rows > 0 ? options.max_rows : kUnbounded;
  int64_t cost = padded(0);
  if (options.both_axes) {
    cost = AxisRule{.multiply = padded(1)}(cost);
  } else if (axes.size() == 2) {
    rows = std::min(rows, axes[1].limit / padded(1));
  }
  if (const absl::int128 knee = options.quadratic_length; knee > 0) {
    return std::min(rows, static_cast<int64_t>(options.budget * knee /
                                               (cost * (knee + cost))));
  }
  return std::min(rows, options.budget / cost);
}

absl::Status Bucketing::Check(const BucketLengths& lengths) const {
  if (Fits(lengths)) return absl::OkStatus();
  const size_t i =
      options.both_axes || Fits({lengths[0], 0}) ? axes.size() - 1 : 0;
  const std::string size = options.both_axes
                               ? Cat("extents ", lengths[0], " x ", lengths[1])
                               : Cat("length ", lengths[i]);
  const int64_t steps =
      options.both_axes ? lengths[0] * lengths[1] : lengths[i];
  return BadData(Quote(axes[i].name), " has the ", size,
                 steps > axes[i].limit ? ", " : ", whose cost in a batch is ",
                 "beyond the ", options.budget > 0 ? "budget" : "last boundary",
                 " of ", axes[i].limit, "; raise that, or set `overlong`");
}

StageInfo BucketStageInfo(const BucketOptions& options) {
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
  add(options.both_axes, "both_axes");
  add(options.quadratic_length != 0,
      "quadratic_length=", options.quadratic_length);
  add(options.balanced_ranks != 0, "balanced_ranks=", options.balanced_ranks);
  add(options.constant_steps, "constant_steps");
  return {
      Cat(text, Padding::Of(options).Describe(), ')'),
      {stage_name::BucketByLength(options), stage_name::ExactOptions(options)}};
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
  if (options.both_axes) {
    const int next = bucketing.axes[0].axis + 1;
    SL_ASSIGN_OR_RETURN(
        bucketing.axes.emplace_back(),
        FindAxis(spec, options.field, options.budget, options.trim, next));
  }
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
  SL_ASSIGN_OR_RETURN(bucketing.masks, PaddingSpec(spec, Padding::Of(options)));
  return bucketing;
}

}  // namespace shapeline::internal
