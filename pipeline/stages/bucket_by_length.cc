#include <algorithm>
#include <map>
#include <utility>

#include "shapeline/pipeline/internal/open/bounds.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/plan/bucket_schedule.h"

namespace shapeline {
namespace internal {
namespace {

// At most `count` of the records' lengths, the longest among them, such that
// about equally many values lie between each two.
std::vector<int64_t> ChooseBoundaries(OpenContext& context,
                                      const Records& records,
                                      const BucketAxis& axis, int count) {
  std::map<int64_t, double> values;
  double total = 0;
  for (int64_t id = 0; id < records.count; ++id) {
    const auto extents =
        records.columns[axis.field]->Extents(context.worker().longest, {id});
    if (!extents.ok() || (*extents)[axis.axis] > axis.limit) continue;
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
    for (const BucketAxis& axis : bucketing.axes) {
      SL_ASSIGN_OR_RETURN(
          const Shape extents,
          input.columns[axis.field]->Extents(worker.longest, {id}));
      SL_RETURN_IF_ERROR(bucketing.CheckLength(axis, extents[axis.axis]));
    }
    return absl::OkStatus();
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
    case Overlong::kAlone:
      break;
  }
  context.Count(kOverlongAlone, std::ssize(overlong));
  return input;
}

absl::StatusOr<Records> OpenBuckets(OpenContext& context, Bucketing bucketing) {
  SL_ASSIGN_OR_RETURN(Records records, ApplyOverlong(context, bucketing));
  const BucketOptions& options = bucketing.options;
  Batching batching = {.schedule = {}, .stage = context.node().label};
  for (BucketAxis& axis : bucketing.axes) {
    if (options.padded_lengths > 0) {
      axis.boundaries =
          ChooseBoundaries(context, records, axis, options.padded_lengths);
    }
    if (options.pad_to_boundary) {
      batching.longest.push_back({axis.variable, axis.limit / axis.multiple});
    }
    if (options.budget > 0) {
      SL_ASSIGN_OR_RETURN(
          const Bounds bounds,
          FindBounds(context, records, axis.field, WantedBounds::kShortest));
      const int64_t shortest = std::max(bounds.shortest[axis.axis], int64_t{1});
      batching.max_rows =
          std::clamp(axis.limit / shortest, int64_t{1}, batching.max_rows);
    }
  }
  batching.schedule = [bucketing, records, seed = context.hashes().seed](
                          Scratch& scratch, uint64_t epoch) {
    return ScheduleBuckets(bucketing, records, scratch, seed, epoch);
  };
  records.batching = std::move(batching);
  return records;
}

}  // namespace
}  // namespace internal

Dataset Dataset::BucketByLength(const BucketOptions& options,
                                Where where) const {
  return internal::AddStage(
      {internal::Describe(options),
       {internal::stage_name::BucketByLength(options)}},
      where, {*this}, [&](internal::Node& node) {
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
