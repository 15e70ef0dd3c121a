#include "shapeline/train/internal/graph/weights.h"

#include <algorithm>
#include <map>
#include <vector>

namespace shapeline::nn::internal {
namespace {

absl::Status ShareByName(Graph& graph, int user, int owner) {
  int shared = 0;
  for (const Weight& weight : graph.nodes[user].weights) {
    const std::vector<Weight>& offered = graph.nodes[owner].weights;
    const auto other = std::ranges::find(offered, weight.name, &Weight::name);
    if (other == offered.end()) continue;
    if (other->shape != weight.shape) {
      return Invalid(Quote(weight.name), " is f32", weight.shape, " in ",
                     graph.nodes[user].label, ", but f32", other->shape, " in ",
                     graph.nodes[owner].label);
    }
    // The layers that share this weight already go with it.
    const int from = weight.owner;
    const int to = other->owner;
    const bool frozen = weight.frozen || other->frozen;
    for (Node& node : graph.nodes) {
      for (Weight& each : node.weights) {
        if (each.name != weight.name) continue;
        if (each.owner == from) each.owner = to;
        if (each.owner == to) each.frozen = frozen;
      }
    }
    ++shared;
  }
  if (shared > 0) return absl::OkStatus();
  return Invalid(graph.nodes[user].label, " and ", graph.nodes[owner].label,
                 " have no weights of the same name");
}

absl::StatusOr<Value> CopyLayers(Graph& graph, int output, int input,
                                 int new_input, const Where& where) {
  std::map<int, int> copies = {{input, new_input}};
  for (const int index : graph.Ancestry({output})) {
    const Node original = graph.nodes[index];  // The nodes move as they grow.
    std::vector<Value> inputs;
    bool follows = false;
    for (const int each : original.inputs) {
      const auto copy = copies.find(each);
      follows = follows || copy != copies.end();
      inputs.push_back(
          graph.ValueOf(copy != copies.end() ? copy->second : each));
    }
    if (!follows) continue;
    SL_RETURN_IF_ERROR(graph
                           .AddLayer(original.layer, inputs, where,
                                     original.copy_of.value_or(index))
                           .status());
    const int copy = copies[index] = static_cast<int>(graph.nodes.size()) - 1;
    if (original.weights.empty()) continue;
    SL_RETURN_IF_ERROR(ShareByName(graph, copy, index));
  }
  if (output != input && copies.contains(output)) {
    return graph.ValueOf(copies[output]);
  }
  return Invalid("no layer leads from ", Quote(graph.nodes[input].spec.name),
                 " to ", Quote(graph.nodes[output].spec.name),
                 "; give the output first, and then its input");
}

}  // namespace

absl::Status ShareWeights(Graph& graph, const Value& value,
                          const Value& owner) {
  SL_ASSIGN_OR_RETURN(const int user, graph.NodeOf(value));
  SL_ASSIGN_OR_RETURN(const int holder, graph.NodeOf(owner));
  if (user == holder) return Invalid("it needs two layers, but both are one");
  return ShareByName(graph, user, holder);
}

absl::StatusOr<Value> Reapply(Graph& graph, const Value& output,
                              const Value& input, const Value& new_input,
                              const Where& where) {
  absl::StatusOr<Value> copy = [&]() -> absl::StatusOr<Value> {
    SL_ASSIGN_OR_RETURN(const int last, graph.NodeOf(output));
    SL_ASSIGN_OR_RETURN(const int first, graph.NodeOf(input));
    SL_ASSIGN_OR_RETURN(const int other, graph.NodeOf(new_input));
    return CopyLayers(graph, last, first, other, where);
  }();
  SL_RETURN_IF_ERROR(WithContext(Label("Reapply", where), copy.status()));
  return copy;
}

absl::Status Freeze(Graph& graph, const Value& value, bool with_ancestors) {
  SL_ASSIGN_OR_RETURN(const int last, graph.NodeOf(value));
  bool found = false;
  for (const int index :
       with_ancestors ? graph.Ancestry({last}) : std::vector{last}) {
    for (const Weight& weight : graph.nodes[index].weights) {
      found = true;
      for (Node& node : graph.nodes) {
        for (Weight& each : node.weights) {
          each.frozen |= each.owner == weight.owner && each.name == weight.name;
        }
      }
    }
  }
  if (found) return absl::OkStatus();
  return Invalid(graph.nodes[last].label, " has no weights",
                 with_ancestors
                     ? ", and depends on none"
                     : "; FreezeUpTo freezes the layers that lead to a value");
}

std::string DescribeWeights(const Graph& graph, int node) {
  const std::vector<Weight>& weights = graph.nodes[node].weights;
  std::string text;
  const auto shared = std::ranges::find_if(
      weights, [&](const Weight& weight) { return weight.owner != node; });
  if (shared != weights.end()) {
    text += Cat(", shares weights with ", graph.nodes[shared->owner].spec.name);
  }
  const auto frozen = std::ranges::count(weights, true, &Weight::frozen);
  if (frozen == 0) return text;
  return text +
         (frozen == std::ssize(weights) ? ", frozen" : ", partly frozen");
}

}  // namespace shapeline::nn::internal
