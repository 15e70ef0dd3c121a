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
  if (spec.start == WeightSpec::Start::kAround) {
    return spec.mean + spec.spread * random.Uniform(-1, 1);
  }
  const double bound = 1 / std::sqrt(static_cast<double>(spec.fan_in));
  return random.Uniform(-bound, bound);
}

}  // namespace

WeightTable::WeightTable(const Graph& graph) {
  for (const bool frozen : {false, true}) {
    trainable_size_ = size_;
    for (const int node : graph.LossOrder()) {
      for (const Weight& weight : graph.nodes[node].weights) {
        if (weight.owner != node || weight.frozen != frozen) continue;
        entries_.push_back({{node, weight.name}, weight, size_});
        entries_.back().spec.name =
            Cat(graph.nodes[node].spec.name, '.', weight.name);
        size_ += Aligned(weight.shape.elements());
      }
    }
  }
}

std::vector<Variable> WeightTable::Of(const Node& node, const Variable& all,
                                      Floats discarded) const {
  std::vector<Variable> weights;
  for (const Weight& weight : node.weights) {
    const int64_t offset =
        std::ranges::find(entries_, std::pair(weight.owner, weight.name),
                          &Entry::id)
            ->offset;
    weights.push_back({all.values + offset,
                       weight.frozen ? discarded : all.gradient + offset});
    if (weight.frozen && discarded) {
      discarded = discarded + Aligned(weight.shape.elements());
    }
  }
  return weights;
}

int64_t WeightTable::DiscardedSize(const Node& node) {
  int64_t size = 0;
  for (const Weight& weight : node.weights) {
    if (weight.frozen) size += Aligned(weight.shape.elements());
  }
  return size;
}

std::vector<float> WeightTable::InitialValues(uint64_t seed) const {
  std::vector<float> array(size_);
  for (const auto& [id, spec, offset] : entries_) {
    Random random(seed, {shapeline::internal::HashOf("weight", spec.name)});
    for (int64_t i = 0; i < spec.shape.elements(); ++i) {
      array[offset + i] = static_cast<float>(StartingValue(spec, random));
    }
  }
  return array;
}

void WeightTable::Split(const std::vector<float>& array,
                        const std::string& prefix, TensorMap& tensors) const {
  for (const auto& [id, spec, offset] : entries_) {
    if (offset >= std::ssize(array)) break;
    tensors[prefix + spec.name] = Tensor(TensorRef{
        .data = reinterpret_cast<const std::byte*>(array.data() + offset),
        .shape = spec.shape});
  }
}

absl::StatusOr<std::vector<float>> WeightTable::Gather(
    const TensorMap& tensors, const std::string& prefix, int64_t size) const {
  std::vector<float> array(size);
  for (const auto& [id, spec, offset] : entries_) {
    if (offset >= size) break;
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

bool WeightTable::Contains(const std::string& name, int64_t size) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.offset < size && entry.spec.name == name;
  });
}

}  // namespace shapeline::nn::internal
