#include "shapeline/pipeline/stages/shuffle_cost.h"

#include <algorithm>

#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/records/record_names.h"

namespace shapeline::internal {

absl::Status CheckShuffleCost(OpenContext& context, bool by_sources) {
  // Half a minute of speech, on average for every record.
  constexpr int64_t kMostValues = 500'000;
  constexpr int64_t kMostSamples = 1024;
  const Records& records = context.input();
  Scratch& scratch = context.worker().longest;
  const int64_t samples = std::min(records.count, kMostSamples);
  for (size_t field = 0; field < records.columns.size(); ++field) {
    const Column& column = *records.columns[field];
    int64_t total = 0;
    Recomputation worst;
    Visit worst_visit;
    for (int64_t i = 0; i < samples; ++i) {
      const Visit visit = {i * records.count / samples};
      const Recomputation recomputation =
          column.provenance()->FindRecomputation(scratch, visit, Access::kOnce);
      if (recomputation.values == 0 || (by_sources && !recomputation.spliced))
        continue;
      const Shape own = column.Extents(scratch, visit).value_or(Shape());
      if (recomputation.values / Recomputation::kTolerated <= own.elements())
        continue;
      total += recomputation.values;
      if (recomputation.values > worst.values) {
        worst = recomputation;
        worst_visit = visit;
      }
    }
    if (total <= kMostValues * samples) continue;
    return Invalid(
        "it would decode large records over and over: for ",
        Quote(context.node().spec.fields[field].name), " of ",
        NameRecord(records.keys, records.columns, scratch, worst_visit),
        " alone, all ", worst.values, " values of its source; ",
        worst.spliced
            ? "put Cache before Splice"
            : "set `sources` to mix a few at a time, as in "
              "Shuffle({.sources = 16}), or put Cache before Unbatch");
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
