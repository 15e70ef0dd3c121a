#include "shapeline/pipeline/internal/graph/node.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {

void Node::DrawOrder() {
  lineage.drawn_order = reinterpret_cast<uintptr_t>(this);
}

void Node::Reorder(std::string_view how) {
  if (lineage.drawn_order != 0) {
    lineage.drawn_order = HashOf(lineage.drawn_order, how);
  }
}

Dataset AddStage(const StageInfo& info, const Where& where,
                 const std::vector<Dataset>& inputs,
                 absl::FunctionRef<absl::Status(Node&)> build) {
  auto node = std::make_shared<Node>();
  node->description = info.description;
  node->label = Label(info.description, where);
  node->id = HashOf(info.identity.empty() ? info.description : info.identity);
  for (const Dataset& input : inputs) {
    if (!input.status().ok()) return input;
  }
  for (const Dataset& dataset : inputs) {
    const NodePtr& input = node->inputs.emplace_back(Node::Of(dataset));
    if (input->spec.batched && !info.accepts_batches) {
      return Dataset(WithContext(node->label, RefuseBatches()));
    }
    if (node->inputs.size() == 1) {
      node->spec = input->spec;
      node->lineage = input->lineage;
    }
    node->id = HashOf(node->id, input->id);
    node->lineage.unversioned |= input->lineage.unversioned;
  }
  node->open = [](Opening& opening) { return std::move(opening.input()); };
  const absl::Status built = Guard([&] { return build(*node); });
  if (!built.ok()) return Dataset(WithContext(node->label, built));
  return Dataset(std::move(node));
}

absl::Status RefuseBatches() {
  return Invalid(
      "it works on records, but its input is batched; move it before the stage "
      "that batches");
}

absl::StatusOr<std::vector<int>> IndicesOf(const Spec& spec,
                                           const Fields& fields) {
  std::vector<int> indices;
  for (const std::string& name : fields.names()) {
    SL_ASSIGN_OR_RETURN(const int index, spec.IndexOf(name));
    if (std::ranges::count(indices, index) > 0) {
      return Invalid("the field ", Quote(name), " is named twice");
    }
    indices.push_back(index);
  }
  return indices;
}

absl::Status AddFields(Spec& spec, const std::vector<FieldSpec>& fields) {
  for (const FieldSpec& field : fields) {
    if (spec.IndexOf(field.name).ok()) {
      return Invalid("two branches have a field ", Quote(field.name),
                     "; Rename one");
    }
    spec.fields.push_back(field);
  }
  return absl::OkStatus();
}

absl::Status RequirePlanned(const FieldSpec& field, int axis) {
  if (axis < 0 || axis >= field.rank()) {
    return Invalid("there is no axis ", axis, " in ", field);
  }
  if (!AxisAccess::Late(field.axes[axis])) return absl::OkStatus();
  return Invalid("it needs the lengths of axis ", axis, " of ", field,
                 ", which are only bounded until a record loads; give the "
                 "stage that makes it an extents rule");
}

}  // namespace shapeline::internal
