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
template <typename Visit>
void VisitNumbers(Learner::Position& position, RunState& run,
                  const Visit& visit) {
  visit(position.seed, position.updates, run.progress.steps,
        run.progress.epochs, run.progress.seconds, run.progress.loss,
        run.steps_in_epoch);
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

absl::StatusOr<RunState> Restore(const std::string& path, Learner& learner,
                                 Loader& loader) {
  SL_ASSIGN_OR_RETURN(ModelFile file, ReadModelFile(path));
  SL_RETURN_IF_ERROR(CheckSameModel(file, learner.graph()));
  SL_ASSIGN_OR_RETURN(const LoaderState state,
                      LoaderState::Parse(file.contents.metadata["loader"]));
  Learner::Position position;
  RunState run;
  std::istringstream text(file.contents.metadata["run"]);
  text.imbue(std::locale::classic());
  VisitNumbers(position, run, [&](auto&... each) { (text >> ... >> each); });
  if (!text) return BadData("it does not say where its run stands");
  run.progress.resumed_steps = run.progress.steps;

  SL_RETURN_IF_ERROR(loader.Resume(state));
  SL_RETURN_IF_ERROR(
      learner.Write(std::move(file.contents.tensors), Learner::Contents::kAll));
  learner.position() = position;
  return run;
}

}  // namespace

absl::Status SaveCheckpoint(
    const std::string& path, Learner& learner, const Loader& loader,
    RunState run, const std::map<std::string, std::string>& metadata) {
  ModelFile file = {learner.graph().spec, metadata};
  file.contents.metadata = {{"model", DescribeModel(learner.graph())},
                            {"loader", loader.state().Serialize()}};
  VisitNumbers(learner.position(), run, [&](const auto&... each) {
    const auto exactly =
        std::setprecision(std::numeric_limits<double>::max_digits10);
    ((file.contents.metadata["run"] += Cat(exactly, each, ' ')), ...);
  });
  SL_ASSIGN_OR_RETURN(file.contents.tensors,
                      learner.Read(Learner::Contents::kAll));
  if (learner.ranks().rank() > 0) return absl::OkStatus();
  return WriteModelFile(path, std::move(file));
}

absl::Status SaveModel(const std::string& path, Learner& learner,
                       const std::map<std::string, std::string>& metadata) {
  SL_ASSIGN_OR_RETURN(TensorMap weights,
                      learner.Read(Learner::Contents::kWeights));
  return WriteModelFile(path,
                        {learner.graph().spec, metadata, {std::move(weights)}});
}

absl::StatusOr<RunState> RestoreCheckpoint(const std::string& path,
                                           Learner& learner, Loader& loader) {
  absl::StatusOr<RunState> run = Restore(path, learner, loader);
  if (run.ok()) return run;
  return WithContext(Cat("cannot resume from ", Quote(path),
                         " (remove it, or use another folder, to start over)"),
                     run.status());
}

}  // namespace shapeline::nn::internal
