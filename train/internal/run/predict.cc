#include "shapeline/train/internal/run/predict.h"

#include <set>
#include <utility>

#include "shapeline/pipeline/sources.h"
#include "shapeline/train/internal/run/preprocessing.h"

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

absl::StatusOr<std::string> OnlyInputOf(const TrainerCore& core, int node) {
  const Graph& graph = core.config->graph;
  const Computation computation =
      Computation::Outputs(graph, *core.config->backend, {node});
  std::set<std::string> fields;
  for (const int index : computation.order) {
    if (!graph.nodes[index].layer) fields.insert(graph.nodes[index].spec.name);
  }
  if (fields.size() == 1) return *fields.begin();
  return Invalid("PredictOne: the value depends on the inputs ",
                 Join(fields, ", "), "; give a Dataset that holds them all");
}

absl::StatusOr<Tensor> PredictOnlyRow(TrainerCore& core, const Batch& batch,
                                      int node) {
  CarriedState of_predict = std::exchange(core.state.prediction, {});
  const auto predictions = Predict(core, batch, {node});
  core.state.prediction = std::move(of_predict);
  SL_RETURN_IF_ERROR(predictions.status());
  const Prediction& prediction = predictions->front();
  if (!prediction.warnings.empty()) {
    return Invalid("PredictOne: ", prediction.warnings.front(),
                   "; use the same ops, or call Predict, which only warns");
  }
  return Tensor(prediction.values.ref().row(0));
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
  const std::vector<std::string> warnings =
      ComparePreprocessing(core, batch.spec());
  for (Prediction& prediction : predictions) prediction.warnings = warnings;
  return predictions;
}

absl::StatusOr<Tensor> PredictFile(TrainerCore& core, const std::string& path,
                                   const std::vector<OpPtr>& ops, int node) {
  SL_ASSIGN_OR_RETURN(const std::string field, OnlyInputOf(core, node));
  Dataset record = FromVector(std::vector{path}, {.field = field});
  for (const OpPtr& op : ops) record = record.Map(field, op);
  return PredictRecord(core, record, node);
}

absl::StatusOr<Tensor> PredictArray(TrainerCore& core, const Tensor& input,
                                    int node) {
  SL_ASSIGN_OR_RETURN(const std::string field, OnlyInputOf(core, node));
  TensorRef one_row = input.ref();
  one_row.shape = {1};
  for (const int64_t extent : input.shape()) one_row.shape.push_back(extent);
  SL_ASSIGN_OR_RETURN(
      const Batch batch,
      Batch::FromTensors({.fields = {{field, Tensor(one_row)}}}));
  return PredictOnlyRow(core, batch, node);
}

absl::StatusOr<Tensor> PredictRecord(TrainerCore& core, const Dataset& record,
                                     int node) {
  SL_ASSIGN_OR_RETURN(Loader loader,
                      record.Batch(1).Open({.threads = 1, .index_cache = ""}));
  if (loader.steps() != 1) {
    return Invalid("PredictOne: the dataset has ", loader.steps(),
                   " records; batch them, and call Predict for each batch");
  }
  SL_ASSIGN_OR_RETURN(const Batch batch, loader.NextEpoch().First());
  return PredictOnlyRow(core, batch, node);
}

}  // namespace shapeline::nn::internal
