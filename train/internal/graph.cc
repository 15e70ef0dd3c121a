#include "shapeline/train/internal/graph.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/strings/ascii.h"
#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/inputs.h"

namespace shapeline::nn::internal {
namespace {

uint64_t NewGraphId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

// "Conv1D(...)" gives "conv1d".
std::string KindOf(const Layer& layer) {
  const std::string description = layer.Describe();
  return absl::AsciiStrToLower(description.substr(0, description.find('(')));
}

absl::StatusOr<std::string> NameOf(const Graph& graph, const Node& node) {
  const std::vector<int> earlier = graph.Ancestry(node.inputs);
  std::string name = node.layer->name();
  if (name.empty()) {
    const std::string kind = KindOf(*node.layer);
    name = Cat(kind, std::ranges::count_if(earlier, [&](int index) {
                 const LayerPtr& layer = graph.nodes[index].layer;
                 return layer && KindOf(*layer) == kind;
               }));
  }
  for (const int index : earlier) {
    const Node& other = graph.nodes[index];
    if (other.layer && other.spec.name == name) {
      return Invalid("the name ", Quote(name), " is taken by ", other.label,
                     "; give another .name");
    }
  }
  return name;
}

// Completes a node that has its layer.
absl::Status Connect(const Graph& graph, absl::Span<const Value> inputs,
                     Node& node) {
  std::vector<FieldSpec> specs;
  for (const Value& input : inputs) {
    SL_ASSIGN_OR_RETURN(const int index, graph.NodeOf(input));
    node.inputs.push_back(index);
    specs.push_back(graph.nodes[index].spec);
  }
  SL_ASSIGN_OR_RETURN(node.spec, node.layer->OutputSpec(specs));
  SL_ASSIGN_OR_RETURN(node.spec.name, NameOf(graph, node));
  node.weights = node.layer->Weights(specs);
  return absl::OkStatus();
}

absl::Status CheckLoss(const Loss& loss, const FieldSpec& output,
                       const FieldSpec& target) {
  SL_RETURN_IF_ERROR(loss.Check(output, target));
  if (HasSteps(output)) {
    const Axis& ours = output.axes[1];
    const Axis& theirs = target.axes[1];
    if (ours.max() < theirs.min() || theirs.max() < ours.min()) {
      return Invalid(output, " and ", target, " are never equally long");
    }
  }
  return absl::OkStatus();
}

void Visit(const Graph& graph, int node, std::vector<int>& order) {
  if (std::ranges::find(order, node) != order.end()) return;
  for (const int input : graph.nodes[node].inputs) Visit(graph, input, order);
  order.push_back(node);
}

}  // namespace

int64_t Node::parameters() const {
  int64_t count = 0;
  for (const WeightSpec& weight : weights) count += weight.shape.elements();
  return count;
}

Graph::Graph(Spec batches) : id(NewGraphId()), spec(std::move(batches)) {}

absl::StatusOr<Value> Graph::AddInput(std::string_view field,
                                      const std::source_location& where) {
  for (int index = 0; index < std::ssize(nodes); ++index) {
    const Node& node = nodes[index];
    if (!node.layer && node.spec.name == field) return ValueOf(index);
  }
  const std::string label = Label("Input", where);
  const absl::StatusOr<FieldSpec> found = spec.Find(field);
  SL_RETURN_IF_ERROR(
      WithContext(label, found.ok() ? CheckInput(*found) : found.status()));
  nodes.push_back({.spec = *found, .label = label});
  return ValueOf(static_cast<int>(nodes.size()) - 1);
}

absl::StatusOr<Value> Graph::AddLayer(const LayerPtr& layer,
                                      absl::Span<const Value> inputs,
                                      const std::source_location& where) {
  if (!layer) return Invalid(Label("Apply", where), ": the layer is null");
  Node node = {.layer = layer, .label = Label(layer->Describe(), where)};
  SL_RETURN_IF_ERROR(WithContext(node.label, Connect(*this, inputs, node)));
  nodes.push_back(std::move(node));
  return ValueOf(static_cast<int>(nodes.size()) - 1);
}

absl::Status Graph::SetLoss(const LossPtr& new_loss, const Value& new_output,
                            const Value& new_target,
                            const std::source_location& where) {
  if (!new_loss) return Invalid(Label("Minimize", where), ": the loss is null");
  const std::string label = Label(new_loss->Describe(), where);
  const auto set = [&]() -> absl::Status {
    if (loss) return Invalid("the model already minimizes ", loss_label);
    SL_ASSIGN_OR_RETURN(output, NodeOf(new_output));
    SL_ASSIGN_OR_RETURN(target, NodeOf(new_target));
    SL_RETURN_IF_ERROR(
        CheckLoss(*new_loss, nodes[output].spec, nodes[target].spec));
    loss = new_loss;
    loss_label = label;
    return absl::OkStatus();
  };
  return WithContext(label, set());
}

absl::Status Graph::CheckTrainable() const {
  if (!loss) return Invalid("the model has no loss; call Model::Minimize");
  const std::vector<int> used = Ancestry({output});
  int64_t parameters = 0;
  for (int index = 0; index < std::ssize(nodes); ++index) {
    if (nodes[index].layer && std::ranges::find(used, index) == used.end()) {
      return Invalid(nodes[index].label, " does not lead to ", loss_label,
                     ", so it would never be trained");
    }
    parameters += nodes[index].parameters();
  }
  if (parameters == 0) return Invalid("the model has no weights to train");
  return absl::OkStatus();
}

Value Graph::ValueOf(int node) const {
  Value value;
  value.graph_ = id;
  value.node_ = node;
  value.spec_ = nodes[node].spec;
  return value;
}

absl::StatusOr<int> Graph::NodeOf(const Value& value) const {
  // A trainer's copy of the graph lacks what the model has gained since.
  if (value.graph_ != id || value.node_ >= std::ssize(nodes)) {
    return Invalid("the value is not one of this model's");
  }
  return value.node_;
}

std::vector<int> Graph::Ancestry(absl::Span<const int> roots) const {
  std::vector<int> order;
  for (const int root : roots) Visit(*this, root, order);
  return order;
}

bool Graph::LengthsAreProven() const {
  const FieldSpec& ours = nodes[output].spec;
  return !HasSteps(ours) || ours.axes[1].SameAs(nodes[target].spec.axes[1]);
}

}  // namespace shapeline::nn::internal
