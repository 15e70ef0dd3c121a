#include "shapeline/train/internal/step/weight_table.h"

#include <algorithm>
#include <cmath>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/random.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

double StartingValue(const WeightSpec& spec, Random& random) {
  if (spec.start == WeightSpec::Start::kNormal) return random.Normal();
  if (spec.start == WeightSpec::Start::kOnes) return 1;
  if (spec.start == WeightSpec::Start::kZeros) return 0;
  const double bound = 1 / std::sqrt(static_cast<double>(spec.fan_in));
  return random.Uniform(-bound, bound);
}

}  // namespace

WeightTable::WeightTable(const Graph& graph) {
  for (const int node : graph.LossOrder()) {
    for (WeightSpec weight : graph.nodes[node].weights) {
      weight.name = Cat(graph.nodes[node].spec.name, '.', weight.name);
      entries_.push_back({.node = node, .spec = weight, .offset = size_});
      size_ += Aligned(weight.shape.elements());
    }
  }
}

std::vector<Variable> WeightTable::Of(int node, const Variable& all) const {
  std::vector<Variable> weights;
  for (const Entry& entry : entries_) {
    if (entry.node != node) continue;
    weights.push_back({all.values + entry.offset, all.gradient + entry.offset});
  }
  return weights;
}

std::vector<float> WeightTable::InitialValues(uint64_t seed) const {
  std::vector<float> array(size_);
  for (const auto& [node, spec, offset] : entries_) {
    Random random(seed, {shapeline::internal::HashOf("weight", spec.name)});
    for (int64_t i = 0; i < spec.shape.elements(); ++i) {
      array[offset + i] = static_cast<float>(StartingValue(spec, random));
    }
  }
  return array;
}

void WeightTable::Split(const std::vector<float>& array,
                        const std::string& prefix, TensorMap& tensors) const {
  for (const auto& [node, spec, offset] : entries_) {
    tensors[prefix + spec.name] = Tensor(TensorRef{
        .data = reinterpret_cast<const std::byte*>(array.data() + offset),
        .shape = spec.shape});
  }
}

absl::StatusOr<std::vector<float>> WeightTable::Gather(
    const TensorMap& tensors, const std::string& prefix) const {
  std::vector<float> array(size_);
  for (const auto& [node, spec, offset] : entries_) {
    const std::string name = prefix + spec.name;
    const auto found = tensors.find(name);
    if (found == tensors.end()) return Invalid(Quote(name), " is missing");
    const TensorRef tensor = found->second.ref();
    if (tensor.dtype != DType::kF32 || tensor.shape != spec.shape) {
      return Invalid(Quote(name), " should be f32", spec.shape, ", but is ",
                     tensor.dtype, tensor.shape);
    }
    std::copy_n(reinterpret_cast<const float*>(tensor.data),
                spec.shape.elements(), array.begin() + offset);
  }
  return array;
}

bool WeightTable::Contains(const std::string& name) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.spec.name == name; });
}

}  // namespace shapeline::nn::internal
