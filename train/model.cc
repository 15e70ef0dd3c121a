#include "shapeline/train/model.h"

#include <utility>
#include <vector>

#include "shapeline/pipeline/internal/interface/trainer.h"
#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/graph/graph.h"
#include "shapeline/train/internal/graph/value_spec.h"
#include "shapeline/train/internal/graph/weights.h"

namespace shapeline::nn {
namespace {

using internal::Cat;

Value ValueOrRecord(const absl::StatusOr<Value>& value, absl::Status& status) {
  status = value.status();
  return value.value_or(Value());
}

}  // namespace

Model::Model(const Spec& spec, Where where)
    : graph_(std::make_unique<internal::Graph>(spec)) {
  status_ = internal::WithContext(internal::Label("Model", where),
                                  internal::CheckBatchLayout(spec));
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Value Model::Input(std::string_view field, Where where) {
  if (!status_.ok()) return {};
  return ValueOrRecord(graph_->AddInput(field, where), status_);
}

Value Model::Apply(const LayerPtr& layer, const Value& input, Where where) {
  return Apply(layer, absl::MakeConstSpan(&input, 1), where);
}

Value Model::Apply(const LayerPtr& layer, absl::Span<const Value> inputs,
                   Where where) {
  if (!status_.ok()) return {};
  return ValueOrRecord(graph_->AddLayer(layer, inputs, where), status_);
}

void Model::ShareWeights(const Value& value, const Value& owner, Where where) {
  if (!status_.ok()) return;
  status_ =
      internal::WithContext(internal::Label("ShareWeights", where),
                            internal::ShareWeights(*graph_, value, owner));
}

Value Model::Reapply(const Value& output, const Value& input,
                     const Value& new_input, Where where) {
  if (!status_.ok()) return {};
  return ValueOrRecord(
      internal::Reapply(*graph_, output, input, new_input, where), status_);
}

void Model::Freeze(const Value& value, Where where) {
  if (!status_.ok()) return;
  status_ = internal::WithContext(
      internal::Label("Freeze", where),
      internal::Freeze(*graph_, value, /*with_ancestors=*/false));
}

void Model::FreezeUpTo(const Value& value, Where where) {
  if (!status_.ok()) return;
  status_ = internal::WithContext(
      internal::Label("FreezeUpTo", where),
      internal::Freeze(*graph_, value, /*with_ancestors=*/true));
}

void Model::Minimize(const LossPtr& loss, const Value& output,
                     const Value& target, const MinimizeOptions& options,
                     Where where) {
  if (!status_.ok()) return;
  status_ = graph_->AddLoss(loss, output, target, options, where);
}

Value Model::output() const {
  if (graph_->objectives.empty()) return {};
  return graph_->ValueOf(graph_->objectives.front().output);
}

absl::StatusOr<Value> Model::Find(std::string_view name) const {
  SL_RETURN_IF_ERROR(status_);
  const std::vector<int> order = graph_->NamingOrder();
  for (const int index : order) {
    if (graph_->nodes[index].spec.name == name) return graph_->ValueOf(index);
  }
  return internal::Invalid(
      "the model has no value ", internal::Quote(name), "; its values are ",
      internal::Join(order, ", ", [&](int index) {
        return internal::Quote(graph_->nodes[index].spec.name);
      }));
}

int64_t Model::parameters() const {
  int64_t count = 0;
  for (const internal::Node& node : graph_->nodes) count += node.parameters();
  return count;
}

int64_t Model::trainable_parameters() const {
  return graph_->trainable_parameters();
}

Diagram Model::diagram() const {
  if (!status_.ok()) return shapeline::internal::ErrorDiagram(status_);
  Diagram diagram;
  std::vector<int> positions(graph_->nodes.size());
  for (const int index : graph_->NamingOrder()) {
    const internal::Node& node = graph_->nodes[index];
    Diagram::Box box = {node.layer ? node.layer->Describe() : "Input",
                        {node.spec.ToString()}};
    if (node.parameters() > 0) {
      box.lines[0] += Cat(", ", node.parameters(), " parameters");
    }
    box.lines[0] += internal::DescribeWeights(*graph_, index);
    for (const int input : node.inputs) box.inputs.push_back(positions[input]);
    positions[index] = static_cast<int>(diagram.boxes.size());
    diagram.boxes.push_back(std::move(box));
  }
  for (const internal::Objective& objective : graph_->objectives) {
    diagram.boxes.push_back(
        {"Loss",
         {graph_->Describe(objective)},
         {positions[objective.output], positions[objective.target]}});
    if (objective.mask) {
      diagram.boxes.back().inputs.push_back(positions[*objective.mask]);
    }
  }
  return diagram;
}

}  // namespace shapeline::nn
