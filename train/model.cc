#include "shapeline/train/model.h"

#include <algorithm>
#include <iomanip>
#include <numeric>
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

// What leads to the loss, and then anything else.
std::vector<int> PrintingOrder(const internal::Graph& graph) {
  std::vector<int> roots(graph.nodes.size());
  std::iota(roots.begin(), roots.end(), 0);
  if (graph.loss) roots.insert(roots.begin(), {graph.output, graph.target});
  return graph.Ancestry(roots);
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
  if (!status_.ok()) return {};
  return ValueOrRecord(graph_->AddLayer(layer, {input}, where), status_);
}

void Model::Minimize(const LossPtr& loss, const Value& output,
                     const Value& target, std::source_location where) {
  if (status_.ok()) status_ = graph_->SetLoss(loss, output, target, where);
}

Value Model::output() const {
  return graph_->loss ? graph_->ValueOf(graph_->output) : Value();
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
  for (const int index : PrintingOrder(*graph_)) {
    const internal::Node& node = graph_->nodes[index];
    out << std::left << std::setw(column) << Describe(node) << Cat(node.spec);
    if (!node.weights.empty()) {
      out << Cat(", ", node.parameters(), " parameters");
    }
    out << '\n';
  }
  if (graph_->loss) {
    out << graph_->loss->Describe() << " of "
        << graph_->nodes[graph_->output].spec.name << " against "
        << graph_->nodes[graph_->target].spec.name << '\n';
  }
  if (!status_.ok()) out << "Error: " << status_.message() << '\n';
  return out.str();
}

}  // namespace shapeline::nn
