#include "shapeline/train/internal/run/predict.h"

#include <utility>

namespace shapeline::nn::internal {
namespace {

Prediction EmptyPrediction(const FieldSpec& spec, const Extents& extents) {
  Shape shape = {extents.rows};
  if (extents.step_axes > 0) shape.push_back(extents.steps);
  if (extents.step_axes > 1) shape.push_back(extents.columns);
  if (shape.rank() < spec.rank()) shape.push_back(extents.width);
  Prediction prediction = {Tensor(DType::kF32, shape), extents.lengths, {}};
  for (int64_t row = 0; extents.step_axes == 2 && row < extents.rows; ++row) {
    prediction.widths.push_back(
        extents.lengths[row] > 0 ? extents.column_lengths[row] : 0);
  }
  return prediction;
}

// The rows that training or evaluation has skipped for their values.
std::vector<int64_t> SkippedRows(const SkipList& skips, const Batch& batch) {
  std::vector<int64_t> rows;
  if (skips.parts().empty()) return rows;
  const std::vector<uint64_t> parts = PartsOf(batch);
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (skips.parts().contains(parts[row])) rows.push_back(row);
  }
  return rows;
}

}  // namespace

absl::StatusOr<std::vector<Prediction>> Predict(TrainerCore& core,
                                                const Batch& batch,
                                                std::vector<int> nodes) {
  std::vector<Prediction> predictions;
  if (nodes.empty()) return predictions;
  const Graph& graph = core.config->graph;
  Backend& backend = *core.config->backend;
  const Parameters& parameters = core.state.parameters;
  CarriedState& carried = core.state.prediction;
  const Computation computation =
      Computation::Outputs(graph, backend, std::move(nodes));
  SL_ASSIGN_OR_RETURN(StepPlan plan,
                      core.memory.Plan(computation, batch, carried,
                                       SkippedRows(core.skips, batch)));
  const BadValues found =
      FindBadValues(computation, batch, core.config->options.max_magnitude);
  for (const BadRecord& bad : found.records) {
    if (!core.skips.parts().contains(bad.part)) plan.bad_records.push_back(bad);
  }
  if (!plan.bad_records.empty()) {
    return BadData(Join(plan.bad_records, "\n",
                        [](const BadRecord& bad) { return bad.message; }));
  }
  SL_RETURN_IF_ERROR(core.memory.Reserve(plan, computation, batch, carried));

  predictions.reserve(computation.outputs.size());
  for (const int node : computation.outputs) {
    predictions.push_back(EmptyPrediction(graph.nodes[node].spec,
                                          plan.whole.operand(node).extents));
  }
  for (Pass& micro_batch : plan.micro_batches) {
    SL_RETURN_IF_ERROR(
        micro_batch.Run({batch, parameters.table(), parameters.weights(),
                         carried, core.memory.data()}));
    for (size_t i = 0; i < predictions.size(); ++i) {
      SL_RETURN_IF_ERROR(DownloadFloats(
          backend, micro_batch.operand(computation.outputs[i]),
          micro_batch.feed().first_row, predictions[i].values.ref()));
    }
  }
  carried.Commit(computation.order);
  return predictions;
}

}  // namespace shapeline::nn::internal
