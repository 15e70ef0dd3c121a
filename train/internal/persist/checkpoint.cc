#include "shapeline/train/internal/persist/checkpoint.h"

#include <algorithm>
#include <iomanip>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "shapeline/train/internal/graph/weights.h"

namespace shapeline::nn::internal {
namespace {

std::string DescribeModel(const Graph& graph) {
  const std::string nodes = Join(graph.LossOrder(), "; ", [&](int index) {
    const Node& node = graph.nodes[index];
    if (!node.layer) return Signature(node.spec);
    return Cat(node.spec.name, ": ", node.layer->Describe(), " of ",
               Join(node.inputs, ", ",
                    [&](int input) { return graph.nodes[input].spec.name; }),
               DescribeWeights(graph, index));
  });
  const std::string losses =
      Join(graph.objectives, "; ",
           [&](const Objective& each) { return graph.Describe(each); });
  // Names are any bytes, and JSON takes only UTF-8.
  return absl::CEscape(Cat(nodes, "; ", losses));
}

// Reads back as the same number.
std::string ExactText(auto number) {
  return Cat(std::setprecision(std::numeric_limits<double>::max_digits10),
             number);
}

// Calls `visit` with all the numbers that say where a run stands.
void VisitNumbers(auto& seed, auto& updates, auto& run, const auto& visit) {
  visit(seed, updates, run.progress.steps, run.progress.epochs,
        run.progress.seconds, run.progress.loss, run.steps_in_epoch);
}

// Of two results of DescribeModel that differ, the first layer, input or loss
// that does.
std::string FirstDifference(const std::string& saved, const std::string& now) {
  const std::vector<std::string> theirs = absl::StrSplit(saved, "; ");
  const std::vector<std::string> ours = absl::StrSplit(now, "; ");
  const auto [their, our] = std::ranges::mismatch(theirs, ours);
  const auto in_words = [](auto part, const std::vector<std::string>& parts) {
    std::string text;
    if (part == parts.end()) return Cat("nothing more");
    return Cat("{", absl::CUnescape(*part, &text) ? text : *part, "}");
  };
  return Cat(in_words(their, theirs), " where this one has ",
             in_words(our, ours));
}

absl::Status CheckSameModel(ModelFile& file, const Graph& graph) {
  const std::string& theirs = file.contents.metadata["model"];
  if (const std::string ours = DescribeModel(graph); theirs != ours) {
    return Invalid("it is for another model, which has ",
                   FirstDifference(theirs, ours));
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

// Metrics are texts, since JSON has no NaN.
nlohmann::json ValidationToJson(const std::optional<Validation>& validation) {
  if (!validation) return nullptr;
  std::map<std::string, std::string> metrics;
  for (const auto& [name, value] : validation->metrics)
    metrics[absl::CEscape(name)] = ExactText(value);
  return {{"step", validation->step}, {"metrics", metrics}};
}

// These two throw if the JSON is not what it should be.
std::optional<Validation> ValidationFromJson(const nlohmann::json& json) {
  if (json.is_null()) return std::nullopt;
  Validation validation = {.step = json.at("step")};
  for (const auto& [escaped, text] : json.at("metrics").items()) {
    std::string name;
    if (!absl::CUnescape(escaped, &name) ||
        !absl::SimpleAtod(text.get<std::string>(), &validation.metrics[name]))
      throw std::runtime_error("it has a metric that cannot be read");
  }
  return validation;
}

absl::Status ReadValidationState(const std::string& text, RunState& run) {
  const nlohmann::json json = nlohmann::json::parse(text);
  run.criterion = json.at("criterion");
  run.validations_since_best = json.at("since_best");
  run.progress.validation = ValidationFromJson(json.at("latest"));
  run.progress.best = ValidationFromJson(json.at("best"));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ModelFile> MakeCheckpoint(
    const TrainerConfig& config, const TrainerState& state, const RunState& run,
    const std::map<std::string, std::string>& metadata) {
  ModelFile file = {config.graph.spec, metadata};
  auto& [tensors, entries] = file.contents;
  entries = {{"model", DescribeModel(config.graph)},
             {"loader", run.position.Serialize()}};
  std::string& numbers = entries["run"];
  VisitNumbers(state.seed, state.updates, run, [&](const auto&... each) {
    ((numbers += ExactText(each) + ' '), ...);
  });
  if (run.criterion != 0) {
    entries[kValidationKey] =
        nlohmann::json{{"criterion", run.criterion},
                       {"since_best", run.validations_since_best},
                       {"latest", ValidationToJson(run.progress.validation)},
                       {"best", ValidationToJson(run.progress.best)}}
            .dump();
  }
  SL_ASSIGN_OR_RETURN(tensors, state.parameters.Read(
                                   Parameters::Contents::kWeightsAndOptimizer));
  for (const auto& [name, weight] : run.best_weights)
    tensors[Cat(kBestPrefix, name)] = weight;
  SL_RETURN_IF_ERROR(state.training.Read(*config.backend, config.ranks(),
                                         config.graph, tensors));
  return file;
}

absl::Status SaveModel(const std::string& path, const TrainerConfig& config,
                       const TrainerState& state,
                       const std::map<std::string, std::string>& metadata) {
  SL_ASSIGN_OR_RETURN(TensorMap weights,
                      state.parameters.Read(Parameters::Contents::kWeights));
  return WriteModelFile(path,
                        {config.graph.spec, metadata, {std::move(weights)}});
}

absl::StatusOr<RunState> RestoreCheckpoint(ModelFile file,
                                           const FitOptions& options,
                                           const TrainerConfig& config,
                                           TrainerState& state,
                                           Loader& loader) {
  SL_RETURN_IF_ERROR(CheckSameModel(file, config.graph));
  auto& entries = file.contents.metadata;
  TensorMap& tensors = file.contents.tensors;
  SL_ASSIGN_OR_RETURN(const LoaderState position,
                      LoaderState::Parse(entries["loader"]));
  uint64_t seed = 0;
  int64_t updates = 0;
  RunState run;
  std::istringstream text(entries["run"]);
  text.imbue(std::locale::classic());
  VisitNumbers(seed, updates, run,
               [&](auto&... each) { (text >> ... >> each); });
  if (!text)
    return BadData("its step and epoch counters are missing or damaged");
  run.progress.resumed_steps = run.progress.steps;

  run.best_weights = TakeTensors(kBestPrefix, tensors);
  if (!Validates(options) && !run.best_weights.empty()) {
    return absl::FailedPreconditionError(
        "it holds a best model, which a run without validation would lose; "
        "set FitOptions::validation again");
  }
  if (Validates(options) && entries.contains(kValidationKey)) {
    SL_RETURN_IF_ERROR(Guard(
        [&] { return ReadValidationState(entries[kValidationKey], run); }));
  }

  const LoaderState opened = loader.state();
  SL_RETURN_IF_ERROR(loader.Resume(position, {options.allow_changed_data}));
  CarriedState carried;
  SL_RETURN_IF_ERROR(carried.Write(config.graph, tensors));
  SL_RETURN_IF_ERROR(state.parameters.Write(
      tensors, Parameters::Contents::kWeightsAndOptimizer));
  state.training = std::move(carried);
  state.seed = seed;
  state.updates = updates;

  std::vector<std::string>& warnings = run.progress.warnings;
  const bool same_order = position.seed == opened.seed;
  if (!same_order || seed != config.options.seed) {
    warnings.push_back(Cat("the run continues with its checkpoint's seed, ",
                           same_order ? seed : position.seed, ", and not with ",
                           same_order ? config.options.seed : opened.seed,
                           "; a run with another seed needs another folder"));
  }
  if (position.data_fingerprint != opened.data_fingerprint) {
    warnings.emplace_back(
        "the data has changed since the checkpoint, so this epoch may repeat "
        "some records and miss others");
  }
  return run;
}

}  // namespace shapeline::nn::internal
