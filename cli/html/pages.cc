#include "shapeline/cli/html/pages.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_format.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/html/charts.h"
#include "shapeline/cli/html/drawing.h"
#include "shapeline/cli/html/sample_rows.h"
#include "shapeline/cli/understood.h"

namespace shapeline::cli {
namespace {

constexpr int64_t kBins = 40;
constexpr int64_t kTimedBatches = 50;
constexpr std::chrono::seconds kTimedFor(3);

Html CorpusSection(const Job& job) {
  const recipes::Understanding& understood = job.data.understanding;
  return Section(
      "Corpus",
      Tag("div", {{"class", "corpus"}},
          FactTable(UnderstoodFacts(understood, understood.classes.size()))));
}

Html Graphs(const Job& job) {
  return Section("Data", Draw(job.data.train.diagram())) +
         Section("Model", Draw(job.model.diagram()));
}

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
      Tag("p", absl::StrFormat("Summed over threads, for %s and those "
                               "loaded ahead. Their consumer waited %.3f s.",
                               CountOf(report.batches, "batch", "batches"),
                               report.waited_seconds)) +
          Tag("table", rows));
}

Html StorageSection(const Job& job) {
  return Section("Storage", FactTable(StorageFacts(job)));
}

Html LeftOut(const Job& job) {
  Html lists;
  for (const auto& [title, lines] : Omissions(job)) {
    Html items;
    for (const std::string& line : lines) items += Tag("li", line);
    lists += Tag("h3", title) + Tag("ul", items);
  }
  return Section("Skipped, dropped or converted",
                 lists.markup().empty() ? Tag("p", "Nothing.") : lists);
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

Html LossCurve(const std::vector<LoggedStep>& steps) {
  if (steps.empty()) return {};
  std::vector<Point> averaged;
  std::vector<Point> single;
  for (const LoggedStep& logged : steps) {
    averaged.push_back({static_cast<double>(logged.step), logged.train_loss});
    single.push_back({static_cast<double>(logged.step), logged.step_loss});
  }
  return Section(
      "Training loss",
      LineChart(averaged, single, {"step", "Loss (bold: a moving average)"}));
}

}  // namespace

absl::Status WriteExplanationPage(const std::string& path, Job& job,
                                  const EpochSummary& epoch,
                                  const Facts& plan) {
  const absl::StatusOr<Html> sample = LoadSample(job.train, job.storage);
  if (!sample.ok()) return sample.status();
  return WritePage(path, "shapeline explain " + job.recipe.name,
                   CorpusSection(job) + Section("Plan", FactTable(plan)) +
                       Section("A sample batch", *sample) + Lengths(epoch) +
                       StageTimes(job.train.report()) + StorageSection(job) +
                       LeftOut(job) + Graphs(job));
}

absl::Status WriteRunPage(const std::string& path, const Job& job,
                          const std::vector<LoggedStep>& steps,
                          const Facts& results) {
  return WritePage(path, "shapeline train " + job.recipe.name,
                   CorpusSection(job) + Section("Results", FactTable(results)) +
                       LossCurve(steps) + StageTimes(job.train.report()) +
                       StorageSection(job) + LeftOut(job) + Graphs(job));
}

}  // namespace shapeline::cli
