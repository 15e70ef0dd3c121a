#include "shapeline/train/internal/step/value_check.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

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

// What the numbers of one of the batch's fields are held to.
struct FieldRule {
  std::string_view label;  // Of the input or the loss that needs it.
  const std::string& name;
  TensorRef field;
  AllowedValues allowed;
  // If not 0, `allowed` is the floats up to this magnitude.
  float limit = 0;
};

// Calls `visit` with the span of a tensor's numbers.
template <typename Visit>
void WithNumbers(const TensorRef& tensor, const Visit& visit) {
  VisitAnyDType(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      visit(absl::MakeSpan(reinterpret_cast<const T*>(tensor.data),
                           tensor.shape.elements()));
    }
  });
}

// Padding counts here, since that is faster.
bool MayBreak(const FieldRule& rule, int64_t row) {
  const TensorRef record = rule.field.row(row);
  if (rule.limit > 0) {
    return AnyBeyond(absl::MakeSpan(reinterpret_cast<const float*>(record.data),
                                    record.shape.elements()),
                     rule.limit);
  }
  bool found = false;
  WithNumbers(record, [&](auto values) {
    found = !std::ranges::all_of(values, [&](auto value) {
      return rule.allowed.Contains(static_cast<double>(value));
    });
  });
  return found;
}

// The place of a row's number, unless that is padding.
std::optional<Shape> RealPlace(const Batch& batch, const FieldRule& rule,
                               int64_t row, int64_t index) {
  Shape place = rule.field.shape.WithoutFirst();
  for (int axis = place.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = place[axis];
    place[axis] = index % extent;
    index /= extent;
    if (place[axis] >= batch.lengths(rule.name, axis + 1)[row]) {
      return std::nullopt;
    }
  }
  return place;
}

// It reads on from the record's name, and is empty if only padding is at fault.
std::string DescribeBadValue(const Batch& batch, const FieldRule& rule,
                             int64_t row) {
  std::string reason;
  WithNumbers(rule.field.row(row), [&](auto values) {
    for (int64_t i = 0; reason.empty() && i < std::ssize(values); ++i) {
      const auto value = static_cast<double>(values[i]);
      if (rule.allowed.Contains(value)) continue;
      const std::optional<Shape> place = RealPlace(batch, rule, row, i);
      if (!place) continue;
      reason = Cat(
          "has ", std::isnan(value) ? "NaN" : Cat(+values[i]), " in ",
          Quote(rule.name), place->rank() > 0 ? Cat(" at ", *place) : "", ", ",
          std::isfinite(value) ? rule.allowed.rule : "which is not finite");
    }
  });
  return reason;
}

std::vector<FieldRule> RulesOf(const Computation& computation,
                               const Batch& batch, double max_magnitude) {
  const Graph& graph = computation.graph;
  std::vector<FieldRule> rules;
  const auto add = [&](std::string_view label, int node,
                       const AllowedValues& allowed, float limit = 0) {
    if (graph.nodes[node].layer) return;
    const std::string& name = graph.nodes[node].spec.name;
    const absl::StatusOr<TensorRef> field = batch.tensor(name);
    if (!field.ok() || (limit > 0 && field->dtype != DType::kF32)) return;
    rules.push_back({label, name, *field, allowed, limit});
  };
  const auto limit = static_cast<float>(
      std::min<double>(max_magnitude, std::numeric_limits<float>::max()));
  const AllowedValues moderate = {
      .min = -limit,
      .max = limit,
      .rule =
          Cat("beyond max_magnitude, which is ", limit,
              "; if such values are right, raise it (--allow-large-values)")};
  for (const int node : computation.order) {
    if (limit > 0) add(graph.nodes[node].label, node, moderate, limit);
  }
  if (!computation.has_losses()) return rules;
  for (const Objective& objective : graph.objectives) {
    if (const std::optional<AllowedValues> allowed =
            objective.loss->AllowedTargets(
                graph.nodes[objective.output].spec,
                graph.nodes[objective.target].spec)) {
      add(objective.label, objective.target, *allowed);
    }
    if (!objective.mask) continue;
    add(objective.label, *objective.mask,
        {.rule = "but a mask must not be negative"});
  }
  return rules;
}

}  // namespace

BadValues FindBadValues(const Computation& computation, const Batch& batch,
                        double max_magnitude) {
  BadValues bad;
  if (!batch.spec().batched) return bad;
  const std::vector<FieldRule> rules =
      RulesOf(computation, batch, max_magnitude);
  int64_t elements = 0;
  for (const FieldRule& rule : rules) elements += rule.field.shape.elements();

  std::vector<uint8_t> suspect(batch.rows());
  const auto scan = [&](int64_t row) {
    suspect[row] = batch.weights()[row] > 0 &&
                   std::ranges::any_of(rules, [&](const FieldRule& rule) {
                     return MayBreak(rule, row);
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
    for (const FieldRule& rule : rules) {
      const std::string reason = DescribeBadValue(batch, rule, row);
      if (reason.empty()) continue;
      BadRecord record = BadRow(batch, row, keys[row], rule.label, reason);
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
