#include "shapeline/train/internal/step/value_check.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "shapeline/base/hash.h"

namespace shapeline::nn::internal {
namespace {

using shapeline::internal::HashOf;

// Without their sign, floats are ordered as their bits are, with NaN last. This
// loop has no branch, so it is vectorised and runs at the speed of memory.
bool AnyBeyond(absl::Span<const float> values, float limit) {
  const auto most = std::bit_cast<int32_t>(limit);
  int32_t signs = 0;
  for (const float value : values) {
    signs |= most - (std::bit_cast<int32_t>(value) & 0x7FFFFFFF);
  }
  return signs < 0;
}

absl::Span<const float> FloatsOf(const TensorRef& tensor) {
  return {reinterpret_cast<const float*>(tensor.data),
          static_cast<size_t>(tensor.shape.elements())};
}

// It reads on from the record's name, and is empty if only padding is at fault.
std::string DescribeBadValue(const Batch& batch, const std::string& field,
                             int64_t row, const TensorRef& record,
                             float limit) {
  const absl::Span<const float> values = FloatsOf(record);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (std::abs(values[i]) <= limit) continue;
    Shape place = record.shape;
    bool real = true;
    int64_t rest = i;
    for (int axis = place.rank() - 1; axis >= 0; --axis) {
      place[axis] = rest % record.shape[axis];
      rest /= record.shape[axis];
      real = real && place[axis] < batch.lengths(field, axis + 1)[row];
    }
    if (!real) continue;
    const std::string where =
        Cat(" in ", Quote(field), place.rank() > 0 ? Cat(" at ", place) : "");
    if (std::isfinite(values[i])) {
      return Cat("has ", values[i], where, ", beyond max_magnitude, which is ",
                 limit, "; if such values are right, raise it (--allow-large)");
    }
    return Cat("has ", std::isnan(values[i]) ? "NaN" : Cat(values[i]), where,
               ", which is not finite");
  }
  return "";
}

}  // namespace

BadValues FindBadValues(const Computation& computation, const Batch& batch,
                        double max_magnitude) {
  BadValues bad;
  if (max_magnitude == 0 || !batch.spec().batched) return bad;
  const auto limit = static_cast<float>(
      std::min<double>(max_magnitude, std::numeric_limits<float>::max()));
  std::vector<std::pair<const Node*, TensorRef>> inputs;
  int64_t elements = 0;
  for (const int index : computation.order) {
    const Node& node = computation.graph.nodes[index];
    if (node.layer) continue;
    const absl::StatusOr<TensorRef> field = batch.tensor(node.spec.name);
    if (!field.ok() || field->dtype != DType::kF32) continue;
    inputs.emplace_back(&node, *field);
    elements += field->shape.elements();
  }

  std::vector<uint8_t> suspect(batch.rows());
  const auto scan = [&](int64_t row) {
    suspect[row] = batch.weights()[row] > 0 &&
                   std::ranges::any_of(inputs, [&](const auto& input) {
                     return AnyBeyond(FloatsOf(input.second.row(row)), limit);
                   });
  };
  constexpr int64_t kWorthThreads = 1 << 18;
  if (elements >= kWorthThreads) {
    computation.backend.ForEachOnHost(batch.rows(), scan);
  } else {
    for (int64_t row = 0; row < batch.rows(); ++row) scan(row);
  }
  if (std::ranges::count(suspect, 1) == 0) return bad;

  const std::vector<std::string> keys = batch.keys();
  const std::vector<uint64_t> parts = PartsOf(batch);
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (suspect[row] == 0) continue;
    for (const auto& [node, field] : inputs) {
      const std::string reason =
          DescribeBadValue(batch, node->spec.name, row, field.row(row), limit);
      if (reason.empty()) continue;
      BadRecord record = BadRow(batch, row, keys[row], node->label, reason);
      record.part = parts[row];
      // Nobody could tell how many frames of a bad file to allow for.
      const std::string files = Join(batch.sources(row), ", ");
      if (!files.empty())
        record.id = HashOf(batch.state().data_fingerprint, files);
      bad.rows.push_back(row);
      bad.records.push_back(std::move(record));
      break;
    }
  }
  return bad;
}

std::vector<uint64_t> PartsOf(const Batch& batch) {
  // Without a loader's fingerprint, a key may be just a row's number.
  const uint64_t data = batch.state().data_fingerprint;
  std::vector<uint64_t> parts(batch.rows());
  if (data == 0) return parts;
  const std::vector<std::string> keys = batch.keys();
  for (int64_t row = 0; row < batch.rows(); ++row) {
    parts[row] = HashOf(data, keys[row], Join(batch.sources(row), ", "));
  }
  return parts;
}

}  // namespace shapeline::nn::internal
