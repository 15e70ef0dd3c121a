#include "shapeline/train/internal/graph/graph.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"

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

// Default names follow from the whole structure, so each addition may move
// them.
absl::Status NameLayers(Graph& graph) {
  std::map<std::string, int> counts;
  const std::vector<int> order = graph.NamingOrder();
  for (const int index : order) {
    Node& node = graph.nodes[index];
    if (!node.layer || node.copy_of) continue;
    const std::string usual = node.kind + std::to_string(counts[node.kind]++);
    node.spec.name = node.layer->name().empty() ? usual : node.layer->name();
  }
  std::map<int, int> copies;
  std::map<std::string, const Node*> taken;
  for (const int index : order) {
    Node& node = graph.nodes[index];
    if (!node.layer) continue;
    if (node.copy_of) {
      node.spec.name = Cat(graph.nodes[*node.copy_of].spec.name, '_',
                           2 + copies[*node.copy_of]++);
    }
    const auto [first, is_new] = taken.emplace(node.spec.name, &node);
    if (!is_new) {
      return Invalid(node.label, ": the name ", Quote(node.spec.name),
                     " is taken by ", first->second->label,
                     "; give another .name");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckContinues(const Spec& spec) {
  if (spec.row_order == RowOrder::kContinuing) return absl::OkStatus();
  return Invalid(
      ".stateful starts each row where that row of the last batch ended, but "
      "these rows are ",
      spec.row_order == RowOrder::kShuffled ? "shuffled" : "separate records",
      " and do not continue each other; batch with Dataset::Lanes, or leave "
      ".stateful out");
}

// What a layer that reads the last state of `rnn` takes as its input.
absl::StatusOr<FieldSpec> LastStateSpec(const Node& rnn) {
  const int64_t width = rnn.layer ? rnn.layer->LastStateWidth() : 0;
  if (width == 0) {
    return Invalid("expected the output of a Gru or an Lstm, but found ",
                   rnn.spec);
  }
  return FieldSpec{.axes = {rnn.spec.axes[0], width}};
}

// Completes a node that has its layer.
absl::Status Connect(const Graph& graph, absl::Span<const Value> inputs,
                     Node& node) {
  const Layer& layer = *node.layer;
  const Arity arity = layer.arity();
  if (std::ssize(inputs) < arity.min || std::ssize(inputs) > arity.max) {
    return Invalid("expected ", arity.min,
                   arity.max == Arity::kAny ? " or more"
                   : arity.max > arity.min  ? Cat(" or ", arity.max)
                                            : "",
                   arity.max == 1 ? " input" : " inputs", ", but found ",
                   inputs.size());
  }
  if (layer.name().find('/') != std::string::npos) {
    return Invalid(".name must not hold a slash");
  }
  std::vector<FieldSpec>& specs = node.input_specs;
  for (const Value& input : inputs) {
    SL_ASSIGN_OR_RETURN(const int index, graph.NodeOf(input));
    node.inputs.push_back(index);
    specs.push_back(graph.nodes[index].spec);
  }
  if (layer.ReadsLastState()) {
    SL_ASSIGN_OR_RETURN(specs[0], LastStateSpec(graph.nodes[node.inputs[0]]));
  }
  SL_ASSIGN_OR_RETURN(node.spec, layer.OutputSpec(specs));
  for (size_t i = size_t{1} + arity.first_aligned; i < specs.size(); ++i) {
    SL_RETURN_IF_ERROR(ExpectAligned(specs[arity.first_aligned], specs[i]));
  }
  if (layer.StateWidth() > 0) SL_RETURN_IF_ERROR(CheckContinues(graph.spec));
  for (const WeightSpec& weight : layer.Weights(specs)) {
    node.weights.push_back({weight, node.index});
  }
  return absl::OkStatus();
}

// Adds the node of an objective's mask.
absl::Status ConnectMask(Graph& graph, Objective& objective) {
  SL_ASSIGN_OR_RETURN(const FieldSpec field,
                      graph.spec.Find(objective.options.mask));
  SL_ASSIGN_OR_RETURN(
      const int step_axes,
      objective.loss->MaskStepAxes(graph.nodes[objective.output].spec, field));
  objective.mask = static_cast<int>(graph.nodes.size());
  graph.nodes.push_back({.index = *objective.mask,
                         .spec = field,
                         .label = objective.label,
                         .mask_step_axes = step_axes});
  return absl::OkStatus();
}

// Completes an objective that has its loss and options.
absl::Status Connect(Graph& graph, const Value& output, const Value& target,
                     Objective& objective) {
  const double weight = objective.options.weight;
  if (!(weight >= 0 && std::isfinite(weight))) {
    return Invalid(".weight must be 0 or more, but is ", weight);
  }
  SL_ASSIGN_OR_RETURN(objective.output, graph.NodeOf(output));
  SL_ASSIGN_OR_RETURN(objective.target, graph.NodeOf(target));
  const FieldSpec& ours = graph.nodes[objective.output].spec;
  const FieldSpec& theirs = graph.nodes[objective.target].spec;
  SL_RETURN_IF_ERROR(objective.loss->Check(ours, theirs));
  if (objective.loss->pointwise()) {
    SL_RETURN_IF_ERROR(ExpectAligned(ours, theirs));
  }
  for (const int index : graph.Ancestry({objective.target})) {
    if (!graph.nodes[index].learns()) continue;
    return Invalid("the target depends on the weights of ",
                   graph.nodes[index].label,
                   "; give the output first, and then the target, or Freeze "
                   "that layer before this call");
  }
  for (const Objective& other : graph.objectives) {
    if (graph.NameOf(other) != graph.NameOf(objective)) continue;
    return Invalid("the name ", Quote(graph.NameOf(other)), " is taken by ",
                   other.label, "; give another .name");
  }
  if (objective.options.mask.empty()) return absl::OkStatus();
  return WithContext(".mask", ConnectMask(graph, objective));
}

void Visit(const Graph& graph, int node, std::vector<bool>& seen,
           std::vector<int>& order) {
  if (seen[node]) return;
  seen[node] = true;
  for (const int input : graph.nodes[node].inputs) {
    Visit(graph, input, seen, order);
  }
  order.push_back(node);
}

}  // namespace

int64_t Node::parameters() const {
  int64_t count = 0;
  for (const Weight& weight : weights) {
    if (weight.owner == index) count += weight.shape.elements();
  }
  return count;
}

bool Node::learns() const {
  return !std::ranges::all_of(weights, &Weight::frozen);
}

Graph::Graph(Spec batches) : id(NewGraphId()), spec(std::move(batches)) {}

absl::StatusOr<Value> Graph::AddInput(std::string_view field,
                                      const Where& where) {
  for (int index = 0; index < std::ssize(nodes); ++index) {
    const Node& node = nodes[index];
    if (!node.layer && !node.mask_step_axes && node.spec.name == field) {
      return ValueOf(index);
    }
  }
  const std::string label = Label("Input", where);
  const absl::StatusOr<FieldSpec> found = spec.Find(field);
  SL_RETURN_IF_ERROR(
      WithContext(label, found.ok() ? CheckInput(*found) : found.status()));
  nodes.push_back({.index = static_cast<int>(nodes.size()),
                   .spec = *found,
                   .label = label});
  nodes.back().spec.pad_value.reset();  // Feeding it puts zeros there.
  return ValueOf(static_cast<int>(nodes.size()) - 1);
}

absl::StatusOr<Value> Graph::AddLayer(const LayerPtr& layer,
                                      absl::Span<const Value> inputs,
                                      const Where& where,
                                      std::optional<int> copy_of) {
  if (!layer) return Invalid(Label("Apply", where), ": the layer is null");
  Node node = {.index = static_cast<int>(nodes.size()),
               .layer = layer,
               .label = Label(layer->Describe(), where),
               .kind = KindOf(*layer),
               .copy_of = copy_of};
  SL_RETURN_IF_ERROR(WithContext(node.label, Connect(*this, inputs, node)));
  nodes.push_back(std::move(node));
  SL_RETURN_IF_ERROR(NameLayers(*this));
  return ValueOf(static_cast<int>(nodes.size()) - 1);
}

absl::Status Graph::AddLoss(const LossPtr& loss, const Value& output,
                            const Value& target, const MinimizeOptions& options,
                            const Where& where) {
  if (!loss) return Invalid(Label("Minimize", where), ": the loss is null");
  Objective objective = {.loss = loss,
                         .options = options,
                         .label = Label(loss->Describe(), where)};
  SL_RETURN_IF_ERROR(
      WithContext(objective.label, Connect(*this, output, target, objective)));
  objectives.push_back(std::move(objective));
  return NameLayers(*this);
}

absl::Status Graph::CheckTrainable() const {
  if (objectives.empty()) {
    return Invalid("the model has no loss; call Model::Minimize");
  }
  const std::vector<int> used = LossOrder();
  for (const Node& node : nodes) {
    if (node.parameters() > 0 && std::ranges::count(used, node.index) == 0) {
      return Invalid(node.label,
                     " leads to no loss, so it would never be trained");
    }
  }
  if (trainable_parameters() > 0) return absl::OkStatus();
  return Invalid("the model has no weights to train");
}

int64_t Graph::trainable_parameters() const {
  int64_t count = 0;
  for (const Node& node : nodes) {
    for (const Weight& weight : node.weights) {
      if (weight.owner != node.index || weight.frozen) continue;
      count += weight.shape.elements();
    }
  }
  return count;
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
  std::vector<bool> seen(nodes.size());
  std::vector<int> order;
  for (const int root : roots) Visit(*this, root, seen, order);
  return order;
}

std::vector<int> Graph::LossOrder() const {
  std::vector<int> roots;
  for (const Objective& objective : objectives) {
    roots.insert(roots.end(), {objective.output, objective.target});
    if (objective.mask) roots.push_back(*objective.mask);
  }
  return Ancestry(roots);
}

std::vector<int> Graph::NamingOrder() const {
  std::vector<int> roots = LossOrder();
  for (int node = 0; node < std::ssize(nodes); ++node) roots.push_back(node);
  return Ancestry(roots);
}

std::vector<Match> Graph::Matches(absl::Span<const int> order,
                                  bool losses) const {
  std::vector<Match> matches;
  for (const int index : order) {
    const Node& node = nodes[index];
    const size_t first = node.layer ? node.layer->arity().first_aligned : 0;
    for (size_t i = first + 1; i < node.inputs.size(); ++i) {
      matches.push_back({node.label, node.inputs[first], node.inputs[i]});
    }
  }
  for (const Objective& objective : objectives) {
    if (!losses || !objective.loss->pointwise()) continue;
    matches.push_back({objective.label, objective.output, objective.target});
    if (objective.mask && nodes[*objective.mask].mask_step_axes > 0) {
      matches.push_back({objective.label, objective.output, *objective.mask});
    }
  }
  return matches;
}

bool Graph::TakesAnyWidth(int input) const {
  bool used = false;
  for (const Node& node : nodes) {
    if (std::ranges::count(node.inputs, input) == 0) continue;
    if (!node.layer->TakesAnyWidth(nodes[input].spec)) return false;
    used = true;
  }
  return used && std::ranges::none_of(objectives, [&](const Objective& each) {
           return each.output == input || each.target == input;
         });
}

std::string Graph::NameOf(const Objective& objective) const {
  return objective.options.name.empty() ? nodes[objective.target].spec.name
                                        : objective.options.name;
}

std::string Graph::Describe(const Objective& objective) const {
  const double weight = objective.options.weight;
  return Cat(objective.loss->Describe(), " of ",
             nodes[objective.output].spec.name, " against ",
             nodes[objective.target].spec.name,
             objective.mask ? Cat(", masked by ", objective.options.mask) : "",
             weight == 1 ? "" : Cat(", times ", weight));
}

}  // namespace shapeline::nn::internal
