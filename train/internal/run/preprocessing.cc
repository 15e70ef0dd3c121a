#include "shapeline/train/internal/run/preprocessing.h"

#include <algorithm>
#include <string_view>

#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

// A model may be trained on pieces and run on the whole, and a rate counts only
// where it is used.
bool LeavesValuesAlone(std::string_view op) {
  constexpr std::string_view kNames[] = {
      "CenterCrop", "Frame", "Pad", "Resample", "Slice", "TrimToMultiple"};
  return std::ranges::count(kNames, op.substr(0, op.find_first_of("( "))) > 0;
}

std::string PreprocessingInWords(const FieldSpec& field) {
  std::vector<std::string> steps = field.preprocessing;
  std::erase_if(steps, LeavesValuesAlone);
  if (!steps.empty() && field.rate > 0)
    steps.push_back(Cat("audio at ", field.rate, " Hz"));
  return Join(steps, " > ");
}

// Empty if it is made alike, or that is not known.
std::string DescribeDifference(const FieldSpec& trained, const FieldSpec& given,
                               bool any_size) {
  if (trained.vocabulary && given.vocabulary &&
      trained.vocabulary != given.vocabulary &&
      trained.vocabulary->tokens() != given.vocabulary->tokens()) {
    const int32_t before = trained.vocabulary->size();
    const int32_t now = given.vocabulary->size();
    const std::string ids =
        Cat("the ids of ", Quote(given.name), " stand for ");
    if (before == now)
      return ids + "other tokens than those that the weights were trained on";
    return any_size
               ? Cat(ids, now, " tokens here, and ", before, " in the file")
               : "";
  }
  // Predict asks at each call, and this is the usual case.
  if (trained.preprocessing == given.preprocessing &&
      trained.rate == given.rate)
    return "";
  const std::string before = PreprocessingInWords(trained);
  const std::string now = PreprocessingInWords(given);
  if (given.dtype != DType::kF32 || before.empty() || now.empty() ||
      before == now) {
    return "";
  }
  return Cat("the model's ", Quote(given.name), " was made by {", before,
             "}, but this one by {", now, "}");
}

std::vector<std::string> CompareInputs(const Graph& graph, const Spec& trained,
                                       const Spec& given, bool any_size) {
  std::vector<std::string> differences;
  for (const FieldSpec& field : given.fields) {
    const auto known =
        std::ranges::find(trained.fields, field.name, &FieldSpec::name);
    const bool is_input =
        std::ranges::any_of(graph.nodes, [&](const Node& node) {
          return !node.layer && node.spec.name == field.name;
        });
    if (!is_input || known == trained.fields.end()) continue;
    std::string difference = DescribeDifference(*known, field, any_size);
    if (!difference.empty()) differences.push_back(std::move(difference));
  }
  return differences;
}

}  // namespace

std::vector<std::string> ComparePreprocessing(const TrainerCore& core,
                                              const Spec& given) {
  const Graph& graph = core.config->graph;
  // A vocabulary of another size has got new weights.
  return CompareInputs(graph, core.loaded_spec ? *core.loaded_spec : graph.spec,
                       given, /*any_size=*/false);
}

absl::Status WithLikelyCauses(const absl::Status& error, const Graph& graph,
                              const Spec& file) {
  const std::vector<std::string> causes =
      CompareInputs(graph, file, graph.spec, /*any_size=*/true);
  if (causes.empty()) return error;
  return {error.code(),
          Cat(error.message(), "\nThe data differs: ", Join(causes, ", and "))};
}

}  // namespace shapeline::nn::internal
