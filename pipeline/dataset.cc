#include "shapeline/pipeline/dataset.h"

#include <map>
#include <utility>

#include "shapeline/pipeline/internal/loader_core.h"
#include "shapeline/pipeline/internal/node.h"

namespace shapeline {
namespace {

using internal::Cat;
using internal::Node;

// Numbers the stages from 1, inputs first, and writes each once.
int Write(const Node& node, std::map<const Node*, int>& numbers,
          std::string& text) {
  if (numbers.contains(&node)) return numbers[&node];
  std::vector<int> inputs;
  inputs.reserve(node.inputs.size());
  for (const auto& input : node.inputs) {
    inputs.push_back(Write(*input, numbers, text));
  }
  const int number = static_cast<int>(numbers.size()) + 1;
  text += Cat(number, ". ", node.description);
  if (!inputs.empty() && inputs != std::vector{number - 1}) {
    text += " of " + internal::Join(inputs, ", ");
  }
  for (const FieldSpec& field : node.spec.fields) text += Cat("\n     ", field);
  text += '\n';
  return numbers[&node] = number;
}

}  // namespace

Dataset::Dataset(absl::Status error)
    : status_(error.ok() ? internal::Invalid("a Dataset was made from no error")
                         : std::move(error)) {}

Dataset::Dataset(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

const Spec& Dataset::spec() const {
  static const Spec* const none = new Spec();
  return node_ != nullptr ? node_->spec : *none;
}

std::string Dataset::Explain() const {
  if (!status_.ok()) return Cat(status_.message(), '\n');
  std::map<const Node*, int> numbers;
  std::string text;
  Write(*node_, numbers, text);
  return text;
}

absl::StatusOr<Loader> Dataset::Open(const LoaderOptions& options) const {
  SL_RETURN_IF_ERROR(status_);
  SL_ASSIGN_OR_RETURN(auto core, internal::Guard([&] {
                        return internal::OpenGraph(*node_, options);
                      }));
  return Loader(std::move(core));
}

}  // namespace shapeline
