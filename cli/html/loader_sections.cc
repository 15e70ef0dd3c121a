#include "shapeline/cli/html/loader_sections.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_format.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/html/charts.h"
#include "shapeline/cli/html/sample_rows.h"

namespace shapeline::cli {
namespace {

constexpr int64_t kBins = 40;
constexpr int64_t kTimedBatches = 50;
constexpr std::chrono::seconds kTimedFor(3);

Html Histograms(const AxisSummary& axis) {
  const int64_t shortest = axis.lengths.begin()->first;
  const int64_t longest = axis.lengths.rbegin()->first;
  const int64_t width = 1 + (longest - shortest) / kBins;
  const auto bins = static_cast<size_t>(1 + (longest - shortest) / width);
  std::vector<Point> rows(bins);
  std::vector<double> padding(bins);
  std::vector<double> padded(bins);
  for (const auto& [length, tally] : axis.lengths) {
    const int64_t bin = (length - shortest) / width;
    rows[bin].y += static_cast<double>(tally.rows);
    padding[bin] += static_cast<double>(tally.padding);
    padded[bin] += static_cast<double>(tally.rows * length + tally.padding);
  }
  std::vector<Point> shares(bins);
  for (int64_t bin = 0; bin < std::ssize(rows); ++bin) {
    rows[bin].x = static_cast<double>(shortest + bin * width);
    shares[bin] = {rows[bin].x,
                   100 * padding[bin] / std::max(padded[bin], 1.0)};
  }
  const auto chart = [&](const std::vector<Point>& bars, const char* what) {
    return BarChart(bars, static_cast<double>(width), {axis.name, what});
  };
  return Tag("h3", absl::StrFormat("%s: %s from %d to %d", axis.fields,
                                   axis.name, shortest, longest)) +
         Tag("div", {{"class", "row"}},
             chart(rows, "Records") +
                 Tag("figure", {{"class", "marked"}},
                     chart(shares, "Padding of those records, in %")));
}

Html Lengths(const EpochSummary& epoch) {
  Html charts;
  for (const AxisSummary& axis : epoch.axes) {
    if (!axis.lengths.empty()) charts += Histograms(axis);
  }
  return Section("Lengths and padding",
                 charts.markup().empty()
                     ? Tag("p", "Every axis is fixed, so nothing is padded.")
                     : charts);
}

absl::StatusOr<Html> LoadSample(Loader& loader, const StorageOptions& storage) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + kTimedFor;
  std::vector<Batch> first;
  for (int64_t count = 0;
       const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
    if (!batch.ok()) return batch.status();
    if (first.empty()) first.push_back(*batch);
    if (++count == kTimedBatches || Clock::now() > end) break;
  }
  return first.empty() ? Html() : SampleRows(first[0], storage);
}

}  // namespace

Html StageTimes(const Report& report) {
  double total = 0;
  double most = 0;
  for (const auto& [stage, seconds] : report.stage_times) {
    total += seconds;
    most = std::max(most, seconds);
  }
  Html rows;
  for (const auto& [stage, seconds] : report.stage_times) {
    const bool slowest = most > 0 && seconds == most;
    const double share = total > 0 ? seconds / total : 0;
    const Html bar =
        Tag("svg", {{"width", 150}, {"height", 12}},
            Tag("rect",
                {{"class", "bar"}, {"width", 150 * share}, {"height", 12}}));
    rows += Tag(
        "tr", {{"class", slowest ? "marked" : ""}},
        Tag("td", bar) +
            Tag("th", absl::StrFormat("%.1f\u00A0ms", 1e3 * seconds)) +
            Tag("td", Tag("code", stage) + (slowest ? " (bottleneck)" : "")));
  }
  return Section(
      "Time per stage",
      Tag("p",
          absl::StrFormat("Summed over threads, for %s and those prefetched. "
                          "The training loop waited %.3f s for them.",
                          CountOf(report.batches, "batch", "batches"),
                          report.waited_seconds)) +
          Tag("table", rows));
}

absl::StatusOr<Html> LoaderSections(Loader& loader, const EpochSummary& epoch,
                                    const StorageOptions& storage) {
  absl::StatusOr<Html> sample = LoadSample(loader, storage);
  if (!sample.ok()) return sample;
  return Section("A sample batch", *sample) + Lengths(epoch) +
         StageTimes(loader.report());
}

}  // namespace shapeline::cli
