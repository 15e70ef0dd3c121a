#include <algorithm>
#include <map>
#include <utility>

#include "shapeline/pipeline/internal/open/bounds.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/plan/bucket_schedule.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"

namespace shapeline {
namespace internal {
namespace {

// At most `count` of the records' lengths, the longest among them, such that
// about equally many values lie between each two.
std::vector<int64_t> ChooseBoundaries(OpenContext& context,
                                      const Records& records,
                                      const Bucketing& bucketing,
                                      size_t index) {
  const BucketAxis& axis = bucketing.axes[index];
  const int count = bucketing.options.padded_lengths;
  std::map<int64_t, double> values;
  double total = 0;
  for (int64_t id = 0; id < records.count; ++id) {
    const auto extents =
        records.columns[axis.field]->Extents(context.worker().longest, {id});
    if (!extents.ok()) continue;
    BucketLengths lengths = {};
    lengths[index] = (*extents)[axis.axis];
    if (bucketing.RowsFor(lengths) == 0) continue;
    const int64_t length = std::max((*extents)[axis.axis], int64_t{1});
    values[length] += static_cast<double>(length);
    total += static_cast<double>(length);
  }
  std::vector<int64_t> boundaries;
  double so_far = 0;
  for (const auto& [length, sum] : values) {
    so_far += sum;
    if (so_far * count >= total * static_cast<double>(boundaries.size() + 1) ||
        length == values.rbegin()->first) {
      boundaries.push_back(length);
    }
  }
  return boundaries;
}

absl::StatusOr<Records> ApplyOverlong(OpenContext& context,
                                      const Bucketing& bucketing) {
  const Records& input = context.input();
  const auto check = [&](OpenWorker& worker, int64_t id) {
    BucketLengths lengths = {};
    for (size_t i = 0; i < bucketing.axes.size(); ++i) {
      const BucketAxis& axis = bucketing.axes[i];
      SL_ASSIGN_OR_RETURN(
          const Shape extents,
          input.columns[axis.field]->Extents(worker.longest, {id}));
      lengths[i] = extents[axis.axis];
    }
    return bucketing.Check(lengths);
  };
  SL_ASSIGN_OR_RETURN(const RecordErrors overlong,
                      context.ForEach(input, check));
  switch (bucketing.options.overlong) {
    case Overlong::kError:
      return context.Reject(input, overlong);
    case Overlong::kDrop:
      return context.KeepIf(
          input, kOverlongDropped,
          [&](OpenWorker&, int64_t id) { return !overlong.contains(id); });
    default:
      break;
  }
  context.Count(kOverlongAlone, std::ssize(overlong));
  return input;
}

absl::StatusOr<Records> OpenBuckets(OpenContext& context, Bucketing bucketing) {
  const BucketOptions& options = bucketing.options;
  const auto choose_boundaries = [&](const Records& records) {
    for (size_t i = 0; options.padded_lengths > 0 && i < bucketing.axes.size();
         ++i) {
      bucketing.axes[i].boundaries =
          ChooseBoundaries(context, records, bucketing, i);
    }
  };
  // Two lengths that each fit the budget may still pad to an area beyond it.
  if (options.both_axes) choose_boundaries(context.input());
  SL_ASSIGN_OR_RETURN(Records records, ApplyOverlong(context, bucketing));
  if (!options.both_axes) choose_boundaries(records);

  Batching batching = {.schedule = {}, .stage = context.node().label};
  BucketLengths shortest = {};
  for (size_t i = 0; i < bucketing.axes.size(); ++i) {
    const BucketAxis& axis = bucketing.axes[i];
    if (options.pad_to_boundary) {
      batching.longest.push_back({axis.variable, axis.limit / axis.multiple});
    } else if (options.both_axes && !axis.boundaries.empty()) {
      batching.longest.push_back(
          {axis.variable, axis.boundaries.back() / axis.multiple});
    }
    if (options.budget <= 0) continue;
    SL_ASSIGN_OR_RETURN(
        const Bounds bounds,
        FindBounds(context, records, axis.field, WantedBounds::kShortest));
    shortest[i] = bounds.shortest[axis.axis];
  }
  if (options.budget > 0) {
    batching.max_rows = std::max<int64_t>(bucketing.RowsFor(shortest), 1);
  }
  const Planner planner = [bucketing, records](Scratch& scratch,
                                               const PlanRequest& request) {
    return ScheduleBuckets(bucketing, records, scratch, request);
  };
  SL_ASSIGN_OR_RETURN(
      batching.schedule,
      ScheduleSteps(planner, records, context.hashes().seed,
                    {options.constant_steps, options.balanced_ranks}));
  const int ranks = context.options().ranks;
  if (options.balanced_ranks % ranks != 0) {
    context.Warn(Cat(ranks, " ranks do not divide its `balanced_ranks` of ",
                     options.balanced_ranks, ", so steps are not balanced"));
  }
  AddMasks(bucketing.masks, records.columns);
  records.batching = std::move(batching);
  return records;
}

}  // namespace
}  // namespace internal

Dataset Dataset::BucketByLength(const BucketOptions& options,
                                Where where) const {
  return internal::AddStage(
      internal::BucketStageInfo(options), where, {*this},
      [&](internal::Node& node) {
        SL_ASSIGN_OR_RETURN(const internal::Bucketing bucketing,
                            internal::BucketSpec(node.spec, options));
        node.lineage.DrawOrder();
        node.open = [bucketing](internal::OpenContext& context) {
          return internal::OpenBuckets(context, bucketing);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
