#include "shapeline/train/internal/persist/checkpoint.h"

#include <iomanip>
#include <limits>
#include <sstream>
#include <utility>

#include "absl/strings/escaping.h"
#include "shapeline/train/internal/persist/model_file.h"

namespace shapeline::nn::internal {
namespace {

std::string DescribeModel(const Graph& graph) {
  const std::string nodes = Join(graph.LossOrder(), "; ", [&](int index) {
    const Node& node = graph.nodes[index];
    if (!node.layer) return Signature(node.spec);
    return Cat(node.spec.name, ": ", node.layer->Describe(), " of ",
               Join(node.inputs, ", ",
                    [&](int input) { return graph.nodes[input].spec.name; }));
  });
  const std::string losses =
      Join(graph.objectives, "; ",
           [&](const Objective& each) { return graph.Describe(each); });
  // Names are any bytes, and JSON takes only UTF-8.
  return absl::CEscape(Cat(nodes, "; ", losses));
}

// Calls `visit` with all the numbers that say where a run stands.
void VisitNumbers(auto& seed, auto& updates, RunState& run, const auto& visit) {
  visit(seed, updates, run.progress.steps, run.progress.epochs,
        run.progress.seconds, run.progress.loss, run.steps_in_epoch);
}

absl::Status CheckSameModel(ModelFile& file, const Graph& graph) {
  const std::string& theirs = file.contents.metadata["model"];
  if (const std::string ours = DescribeModel(graph); theirs != ours) {
    return Invalid("it is of another model, {", theirs, "}, than this one, {",
                   ours, "}");
  }
  for (const int index : graph.LossOrder()) {
    const Node& node = graph.nodes[index];
    if (node.layer) continue;
    SL_ASSIGN_OR_RETURN(const FieldSpec field, file.spec.Find(node.spec.name));
    if (field.vocabulary == node.spec.vocabulary) continue;
    return Invalid("its ids of ", Quote(field.name),
                   " stand for other tokens than this model's");
  }
  return absl::OkStatus();
}

absl::StatusOr<RunState> Restore(const std::string& path,
                                 const TrainerConfig& config,
                                 TrainerState& state, Loader& loader) {
  SL_ASSIGN_OR_RETURN(ModelFile file, ReadModelFile(path));
  SL_RETURN_IF_ERROR(CheckSameModel(file, config.graph));
  SL_ASSIGN_OR_RETURN(const LoaderState position,
                      LoaderState::Parse(file.contents.metadata["loader"]));
  uint64_t seed = 0;
  int64_t updates = 0;
  RunState run;
  std::istringstream text(file.contents.metadata["run"]);
  text.imbue(std::locale::classic());
  VisitNumbers(seed, updates, run,
               [&](auto&... each) { (text >> ... >> each); });
  if (!text) return BadData("it does not say where its run stands");
  run.progress.resumed_steps = run.progress.steps;

  SL_RETURN_IF_ERROR(loader.Resume(position));
  CarriedState carried;
  SL_RETURN_IF_ERROR(carried.Write(config.graph, file.contents.tensors));
  SL_RETURN_IF_ERROR(state.parameters.Write(
      file.contents.tensors, Parameters::Contents::kWeightsAndOptimizer));
  state.training = std::move(carried);
  state.seed = seed;
  state.updates = updates;
  return run;
}

}  // namespace

absl::Status SaveCheckpoint(
    const std::string& path, const TrainerConfig& config,
    const TrainerState& state, const Loader& loader, RunState run,
    const std::map<std::string, std::string>& metadata) {
  ModelFile file = {config.graph.spec, metadata};
  file.contents.metadata = {{"model", DescribeModel(config.graph)},
                            {"loader", loader.state().Serialize()}};
  VisitNumbers(state.seed, state.updates, run, [&](const auto&... each) {
    const auto exactly =
        std::setprecision(std::numeric_limits<double>::max_digits10);
    ((file.contents.metadata["run"] += Cat(exactly, each, ' ')), ...);
  });
  SL_ASSIGN_OR_RETURN(
      file.contents.tensors,
      state.parameters.Read(Parameters::Contents::kWeightsAndOptimizer));
  SL_RETURN_IF_ERROR(state.training.Read(*config.backend, config.ranks(),
                                         config.graph, file.contents.tensors));
  if (config.ranks().rank() > 0) return absl::OkStatus();
  return WriteModelFile(path, std::move(file));
}

absl::Status SaveModel(const std::string& path, const TrainerConfig& config,
                       const TrainerState& state,
                       const std::map<std::string, std::string>& metadata) {
  SL_ASSIGN_OR_RETURN(TensorMap weights,
                      state.parameters.Read(Parameters::Contents::kWeights));
  return WriteModelFile(path,
                        {config.graph.spec, metadata, {std::move(weights)}});
}

absl::StatusOr<RunState> RestoreCheckpoint(const std::string& path,
                                           const TrainerConfig& config,
                                           TrainerState& state,
                                           Loader& loader) {
  absl::StatusOr<RunState> run = Restore(path, config, state, loader);
  if (run.ok()) return run;
  return WithContext(Cat("cannot resume from ", Quote(path),
                         " (remove it, or use another folder, to start over)"),
                     run.status());
}

}  // namespace shapeline::nn::internal
