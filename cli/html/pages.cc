#include "shapeline/cli/html/pages.h"

#include <cmath>

#include "shapeline/cli/html/charts.h"
#include "shapeline/cli/html/drawing.h"
#include "shapeline/cli/html/loader_sections.h"
#include "shapeline/cli/understood.h"

namespace shapeline::cli {
namespace {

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

std::vector<Point> ValidationCurve(const MetricsLog& log,
                                   const std::string& metric) {
  std::vector<Point> points;
  for (const auto& [step, metrics] : log.validations()) {
    const auto found = metrics.find(metric);
    if (found != metrics.end() && std::isfinite(found->second))
      points.push_back({static_cast<double>(step), found->second});
  }
  return points;
}

Html LearningCurves(const MetricsLog& log, const std::string& metric) {
  if (log.steps().empty()) return {};
  Curves loss = {.validation = ValidationCurve(log, "loss")};
  for (const auto& [step, train_loss, step_loss] : log.steps()) {
    loss.bold.push_back({static_cast<double>(step), train_loss});
    loss.faint.push_back({static_cast<double>(step), step_loss});
  }
  if (loss.validation.empty()) {
    return Section("Training loss",
                   LineChart(loss, {"step", "Loss (bold: a moving average)"}));
  }
  Html sections = Section(
      "Training and validation loss",
      LineChart(loss, {"step",
                       "Loss (blue: training, and its moving average; orange: "
                       "validation)"}));
  const Curves watched = {.validation = ValidationCurve(log, metric)};
  if (metric != "loss" && !watched.validation.empty()) {
    sections +=
        Section("Validation " + metric, LineChart(watched, {"step", metric}));
  }
  return sections;
}

}  // namespace

absl::Status WriteExplanationPage(const std::string& path, Job& job,
                                  const EpochSummary& epoch,
                                  const Facts& plan) {
  const absl::StatusOr<Html> sections =
      LoaderSections(job.train, epoch, job.storage);
  if (!sections.ok()) return sections.status();
  return WritePage(path, "shapeline explain " + job.recipe.name,
                   CorpusSection(job) + Section("Plan", FactTable(plan)) +
                       *sections + StorageSection(job) + LeftOut(job) +
                       Graphs(job));
}

absl::Status WriteRunPage(const std::string& path, const Job& job,
                          const MetricsLog& log, const std::string& metric,
                          const Facts& results) {
  return WritePage(path, "shapeline train " + job.recipe.name,
                   CorpusSection(job) + Section("Results", FactTable(results)) +
                       LearningCurves(log, metric) +
                       StageTimes(job.train.report()) + StorageSection(job) +
                       LeftOut(job) + Graphs(job));
}

}  // namespace shapeline::cli
