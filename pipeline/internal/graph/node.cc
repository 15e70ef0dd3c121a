#include "shapeline/pipeline/internal/graph/node.h"

#include "absl/container/flat_hash_set.h"

namespace shapeline::internal {

Dataset AddStage(const StageInfo& info, const Where& where,
                 const std::vector<Dataset>& inputs,
                 absl::FunctionRef<absl::Status(Node&)> build) {
  for (const Dataset& input : inputs) {
    if (!input.status().ok()) return input;
  }
  auto node = std::make_shared<Node>();
  node->display = info.display;
  node->label = Label(info.display, where);
  node->identity = info.identity;
  std::vector<uint64_t> input_ids;
  for (const Dataset& dataset : inputs) {
    const NodePtr& input = node->inputs.emplace_back(Node::Of(dataset));
    if (input->spec.batched && !info.accepts_batches) {
      return Dataset(WithContext(node->label, RefuseBatches()));
    }
    input_ids.push_back(input->id);
    if (node->inputs.size() == 1) {
      node->spec = input->spec;
      node->lineage = input->lineage;
      continue;
    }
    node->lineage.unversioned |= input->lineage.unversioned;
    for (const auto& [field, maps] : input->lineage.random_maps) {
      node->lineage.AddRandomMaps(field, maps);
    }
  }
  node->id = StageId(node->identity, input_ids);
  const absl::Status built = Guard([&] { return build(*node); });
  if (!built.ok()) return Dataset(WithContext(node->label, built));
  std::erase_if(node->lineage.random_maps, [&](const auto& entry) {
    return entry.second.empty() || !node->spec.IndexOf(entry.first).ok();
  });
  return Dataset(std::move(node));
}

std::vector<const Node*> ListStages(const Node& root) {
  std::vector<const Node*> stages;
  absl::flat_hash_set<const Node*> seen;
  std::vector<std::pair<const Node*, size_t>> path = {{&root, 0}};
  while (!path.empty()) {
    auto& [node, next] = path.back();
    if (next == node->inputs.size()) {
      stages.push_back(node);
      path.pop_back();
    } else if (const Node* input = node->inputs[next++].get();
               seen.insert(input).second) {
      path.emplace_back(input, 0);
    }
  }
  return stages;
}

}  // namespace shapeline::internal
