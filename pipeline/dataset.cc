#include "shapeline/pipeline/dataset.h"

#include <map>
#include <utility>

#include "shapeline/pipeline/internal/graph/display.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/load/loader_core.h"

namespace shapeline {

using internal::Node;

Dataset::Dataset(absl::Status error)
    : status_(error.ok() ? internal::Invalid(
                               "a Dataset was constructed from an OK status")
                         : std::move(error)) {}

Dataset::Dataset(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

const Spec& Dataset::spec() const {
  static const Spec* const none = new Spec();
  return node_ != nullptr ? node_->spec : *none;
}

Diagram Dataset::diagram() const {
  if (!status_.ok()) return internal::ErrorDiagram(status_);
  std::map<const Node*, int> positions;
  Diagram diagram;
  for (const Node* node : internal::ListStages(*node_)) {
    positions[node] = static_cast<int>(diagram.boxes.size());
    Diagram::Box& box = diagram.boxes.emplace_back(
        internal::StageBox(node->display, node->spec));
    for (const auto& input : node->inputs)
      box.inputs.push_back(positions[input.get()]);
  }
  return diagram;
}

absl::StatusOr<Loader> Dataset::Open(const LoaderOptions& options) const {
  SL_RETURN_IF_ERROR(status_);
  SL_ASSIGN_OR_RETURN(auto core, internal::Guard([&] {
                        return internal::LoaderCore::Open(*node_, options);
                      }));
  return Loader(std::move(core));
}

}  // namespace shapeline
