#include "shapeline/cli/html/pages.h"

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
  const absl::StatusOr<Html> sections =
      LoaderSections(job.train, epoch, job.storage);
  if (!sections.ok()) return sections.status();
  return WritePage(path, "shapeline explain " + job.recipe.name,
                   CorpusSection(job) + Section("Plan", FactTable(plan)) +
                       *sections + StorageSection(job) + LeftOut(job) +
                       Graphs(job));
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
