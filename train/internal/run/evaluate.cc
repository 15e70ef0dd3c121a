#include "shapeline/train/internal/run/evaluate.h"

#include <optional>
#include <string>
#include <vector>

#include "shapeline/train/internal/run/sources.h"

namespace shapeline::nn::internal {
namespace {

absl::StatusOr<StepResult> SumEpoch(TrainerCore& core, BatchSource& source) {
  StepResult epoch = {
      std::vector<LossTotals>(core.config->graph.objectives.size())};
  for (const absl::StatusOr<Batch>& batch : source.NextEpoch()) {
    SL_RETURN_IF_ERROR(batch.status());
    const std::optional<Batch> next = PeekNextBatch(source, *core.config);
    SL_ASSIGN_OR_RETURN(const StepResult step,
                        core.steps.Evaluate(*batch, next ? &*next : nullptr));
    for (size_t i = 0; i < step.totals.size(); ++i) {
      epoch.totals[i].Add(step.totals[i]);
    }
    epoch.rows += step.rows;
  }
  return epoch;
}

Evaluation MeansOf(const Graph& graph, const StepResult& epoch) {
  const std::vector<LossTotals>& totals = epoch.totals;
  Evaluation evaluation;
  evaluation.rows = epoch.rows;
  evaluation.loss = WeightedLoss(graph, totals);
  for (size_t i = 0; i < totals.size(); ++i) {
    const Objective& objective = graph.objectives[i];
    std::string prefix;
    if (totals.size() > 1) {
      prefix = graph.NameOf(objective) + '/';
      evaluation.metrics[prefix + "loss"] = totals[i].Mean(0);
    }
    size_t index = 0;
    for (const std::string& metric :
         objective.loss->Metrics(graph.nodes[objective.target].spec)) {
      evaluation.metrics[prefix + metric] = totals[i].Mean(++index);
    }
  }
  return evaluation;
}

}  // namespace

absl::StatusOr<Evaluation> Evaluate(TrainerCore& core, BatchSource& source) {
  if (auto* const loader = dynamic_cast<Loader*>(&source)) {
    SL_RETURN_IF_ERROR(CheckLoaderRank(*loader, core.config->ranks()));
    SL_RETURN_IF_ERROR(RewindEpoch(*loader, core.config->ranks()));
  }
  const absl::StatusOr<StepResult> epoch = SumEpoch(core, source);
  core.state.evaluation = {};
  SL_RETURN_IF_ERROR(epoch.status());
  if (IsEmpty(epoch->totals)) {
    return BadData("Evaluate: the epoch has no targets to evaluate");
  }
  return MeansOf(core.config->graph, *epoch);
}

}  // namespace shapeline::nn::internal
