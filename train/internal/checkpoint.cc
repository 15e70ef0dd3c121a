#include "shapeline/train/internal/checkpoint.h"

#include <nlohmann/json.hpp>
#include <string_view>

#include "absl/strings/escaping.h"
#include "shapeline/pipeline/internal/hash.h"
#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/inputs.h"
#include "shapeline/train/internal/safetensors.h"

namespace shapeline::nn::internal {
namespace {

using Json = nlohmann::json;
using shapeline::internal::HashOf;

constexpr const char* kVersion = "1";
constexpr auto kContents = Learner::Contents::kWeightsAndOptimizer;

// Names and tokens are any bytes, and JSON takes only UTF-8.
std::string Escape(const std::string& text) { return absl::CHexEscape(text); }

std::string DescribeModel(const Graph& graph) {
  return Escape(
      Join(graph.Ancestry({graph.output, graph.target}), "; ", [&](int index) {
        const Node& node = graph.nodes[index];
        return node.layer ? Cat(node.spec.name, ": ", node.layer->Describe())
                          : Signature(node.spec);
      }));
}

std::string DescribeVocabularies(const Graph& graph) {
  Json vocabularies = Json::object();
  for (const Node& node : graph.nodes) {
    if (!node.spec.vocabulary) continue;
    Json& tokens = vocabularies[Escape(node.spec.name)];
    for (const std::string& token : node.spec.vocabulary->tokens()) {
      tokens.push_back(Escape(token));
    }
  }
  return vocabularies.dump();
}

std::string Checksum(const Safetensors& file) {
  uint64_t hash = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const TensorRef values = tensor.ref();
    hash = HashOf(hash,
                  std::string_view(reinterpret_cast<const char*>(values.data),
                                   values.bytes()));
  }
  for (const auto& [key, value] : file.metadata) {
    if (key != "checksum") hash = HashOf(hash, key, value);
  }
  return Cat(hash);
}

absl::Status CheckMatches(Safetensors& file, const Graph& graph) {
  auto& metadata = file.metadata;
  if (metadata["shapeline_checkpoint"] != kVersion) {
    return BadData("expected a checkpoint of version ", kVersion,
                   ", but its version is ",
                   Quote(metadata["shapeline_checkpoint"]));
  }
  if (metadata["checksum"] != Checksum(file)) {
    return BadData("it is damaged: its checksum is wrong");
  }
  if (const std::string ours = DescribeModel(graph);
      metadata["model"] != ours) {
    return Invalid("it is of another model, {", metadata["model"],
                   "}, than this one, {", ours, "}");
  }
  if (metadata["vocabularies"] != DescribeVocabularies(graph)) {
    return Invalid("its ids stand for other tokens than this model's");
  }
  return absl::OkStatus();
}

absl::StatusOr<RunState> Restore(const std::string& path, Learner& learner,
                                 Loader& loader) {
  SL_ASSIGN_OR_RETURN(Safetensors file, ReadSafetensors(path));
  SL_RETURN_IF_ERROR(CheckMatches(file, learner.graph()));
  SL_ASSIGN_OR_RETURN(const LoaderState position,
                      LoaderState::Parse(file.metadata["loader"]));
  const Json run = Json::parse(file.metadata["run"]);
  SL_RETURN_IF_ERROR(loader.Resume(position));
  SL_RETURN_IF_ERROR(learner.Write(file.tensors, kContents));
  learner.set_updates(run.at("updates"));
  return RunState{.progress = {.steps = run.at("steps"),
                               .epochs = run.at("epochs"),
                               .seconds = run.at("seconds"),
                               .loss = run.at("loss"),
                               .resumed_steps = run.at("steps")},
                  .steps_in_epoch = run.at("steps_in_epoch")};
}

}  // namespace

absl::Status SaveCheckpoint(const std::string& path, Learner& learner,
                            const Loader& loader, const RunState& run) {
  const Json run_json = {
      {"updates", learner.updates()},  {"steps", run.progress.steps},
      {"epochs", run.progress.epochs}, {"seconds", run.progress.seconds},
      {"loss", run.progress.loss},     {"steps_in_epoch", run.steps_in_epoch}};
  Safetensors file = {
      .metadata = {{"shapeline_checkpoint", kVersion},
                   {"model", DescribeModel(learner.graph())},
                   {"vocabularies", DescribeVocabularies(learner.graph())},
                   {"loader", loader.state().Serialize()},
                   {"run", run_json.dump()}}};
  SL_ASSIGN_OR_RETURN(file.tensors, learner.Read(kContents));
  file.metadata["checksum"] = Checksum(file);
  return WriteSafetensors(path, file);
}

absl::StatusOr<RunState> RestoreCheckpoint(const std::string& path,
                                           Learner& learner, Loader& loader) {
  absl::StatusOr<RunState> run =
      Guard([&] { return Restore(path, learner, loader); });
  if (run.ok()) return run;
  return WithContext(Cat("cannot resume from ", Quote(path),
                         " (remove it, or use another folder, to start anew)"),
                     run.status());
}

}  // namespace shapeline::nn::internal
