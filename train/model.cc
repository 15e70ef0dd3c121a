#include "shapeline/train/model.h"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <vector>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/graph.h"

namespace shapeline::nn {
namespace {

using internal::Cat;

Value ValueOrRecord(const absl::StatusOr<Value>& value, absl::Status& status) {
  status = value.status();
  return value.value_or(Value());
}

std::string Describe(const internal::Node& node) {
  return node.layer ? node.layer->Describe() : "Input";
}

}  // namespace

Model::Model(const Spec& spec, std::source_location where)
    : graph_(std::make_unique<internal::Graph>(spec)) {
  if (!spec.batched) {
    status_ = internal::Invalid(
        internal::Label("Model", where),
        ": the spec is not batched; add Batch or BucketByLength");
  }
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Value Model::Input(std::string_view field, std::source_location where) {
  if (!status_.ok()) return {};
  return ValueOrRecord(graph_->AddInput(field, where), status_);
}

Value Model::Apply(const LayerPtr& layer, const Value& input,
                   std::source_location where) {
  return Apply(layer, absl::MakeConstSpan(&input, 1), where);
}

Value Model::Apply(const LayerPtr& layer, absl::Span<const Value> inputs,
                   std::source_location where) {
  if (!status_.ok()) return {};
  return ValueOrRecord(graph_->AddLayer(layer, inputs, where), status_);
}

void Model::Minimize(const LossPtr& loss, const Value& output,
                     const Value& target, const MinimizeOptions& options,
                     std::source_location where) {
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

std::string Model::Explain() const {
  int column = 0;
  for (const internal::Node& node : graph_->nodes) {
    column = std::max(column, static_cast<int>(Describe(node).size()) + 2);
  }
  std::ostringstream out;
  for (const int index : graph_->NamingOrder()) {
    const internal::Node& node = graph_->nodes[index];
    out << std::left << std::setw(column) << Describe(node) << Cat(node.spec);
    if (!node.weights.empty()) {
      out << Cat(", ", node.parameters(), " parameters");
    }
    out << '\n';
  }
  for (const internal::Objective& objective : graph_->objectives) {
    out << graph_->Describe(objective) << '\n';
  }
  if (!status_.ok()) out << "Error: " << status_.message() << '\n';
  return out.str();
}

}  // namespace shapeline::nn
