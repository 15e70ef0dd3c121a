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

}  // namespace

std::vector<std::string> ComparePreprocessing(const TrainerCore& core,
                                              const Spec& given) {
  const Graph& graph = core.config->graph;
  const Spec& trained = core.loaded_spec ? *core.loaded_spec : graph.spec;
  std::vector<std::string> warnings;
  for (const FieldSpec& field : given.fields) {
    const auto known =
        std::ranges::find(trained.fields, field.name, &FieldSpec::name);
    const bool is_input =
        std::ranges::any_of(graph.nodes, [&](const Node& node) {
          return !node.layer && node.spec.name == field.name;
        });
    if (!is_input || field.dtype != DType::kF32 ||
        known == trained.fields.end())
      continue;
    const std::string before = PreprocessingInWords(*known);
    const std::string now = PreprocessingInWords(field);
    if (before.empty() || now.empty() || before == now) continue;
    warnings.push_back(Cat("the model's ", Quote(field.name), " was made by {",
                           before, "}, but this one by {", now, "}"));
  }
  return warnings;
}

}  // namespace shapeline::nn::internal
