#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/numeric/int128.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/plan/quotas.h"
#include "shapeline/pipeline/stages/union.h"

namespace shapeline {
namespace internal {
namespace {

class Mixed final : public Order {
 public:
  Mixed(Branches branches, std::vector<int64_t> quotas)
      : Order(Variation::kMembers),
        branches_(std::move(branches)),
        quotas_(std::move(quotas)),
        size_(std::reduce(quotas_.begin(), quotas_.end())) {}

  int64_t Size(Scratch&, uint64_t) const override { return size_; }

  // Of the first t positions a branch has floor(t * quota / size), and the
  // later branches share the rest in the same way.
  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    int64_t size = size_;
    for (int64_t branch = 0;; size -= quotas_[branch++]) {
      const absl::uint128 quota = quotas_[branch];
      const auto before = static_cast<int64_t>(quota * position / size);
      if (quota * (position + 1) / size == before) {
        position -= before;
        continue;
      }
      const absl::uint128 taken = quota * pass + before;
      const int64_t records = branches_.Size(scratch, branch, 0);
      return branches_.At(scratch, branch,
                          static_cast<uint64_t>(taken / records),
                          static_cast<int64_t>(taken % records));
    }
  }

 private:
  Branches branches_;
  std::vector<int64_t> quotas_;
  int64_t size_;
};

// `sizes` are the datasets', for the options that are not given.
absl::StatusOr<std::vector<int64_t>> QuotasOf(
    const MixOptions& options, const std::vector<double>& sizes) {
  std::vector<double> weights =
      options.weights.empty() ? sizes : options.weights;
  const std::vector<double> given = weights;
  if (options.temperature > 0)
    weights = AtTemperature(weights, options.temperature);
  std::vector<int64_t> quotas = Apportion(
      weights, options.size > 0 ? options.size
                                : static_cast<int64_t>(std::accumulate(
                                      sizes.begin(), sizes.end(), 0.0)));
  for (size_t i = 0; i < quotas.size(); ++i) {
    if (quotas[i] == 0 && given[i] > 0) {
      return Invalid("dataset ", i, " would never appear; raise `size`");
    }
  }
  return quotas;
}

absl::StatusOr<Records> OpenMix(OpenContext& context,
                                const MixOptions& options) {
  std::vector<double> sizes;
  for (size_t i = 0; i < context.inputs().size(); ++i) {
    const Records& input = context.inputs()[i];
    if (!input.emptied_by.empty() &&
        (options.weights.empty() || options.weights[i] > 0)) {
      return BadData(input.emptied_by, " leaves no records to mix");
    }
    if (input.order->variation() == Variation::kSize) {
      return Invalid("the size of dataset ", i,
                     " differs between epochs, so its place in a later epoch "
                     "cannot be known; move its random stage after Mix");
    }
    sizes.push_back(
        static_cast<double>(input.order->Size(context.worker().longest, 0)));
  }
  SL_ASSIGN_OR_RETURN(std::vector<int64_t> quotas, QuotasOf(options, sizes));
  const Branches branches(context);
  return UniteRecords(context, branches,
                      std::make_shared<Mixed>(branches, std::move(quotas)));
}

absl::Status BuildMix(Node& node, const MixOptions& options) {
  SL_RETURN_IF_ERROR(UniteSpecs(node));
  const std::vector<double>& weights = options.weights;
  if (!(options.temperature >= 0))
    return Invalid("`temperature` cannot be negative");
  const bool tempered = options.temperature > 0;
  if ((!tempered || !weights.empty()) &&
      (weights.size() != node.inputs.size() ||
       !std::ranges::all_of(
           weights, [](double w) { return std::isfinite(w) && w >= 0; }) ||
       std::ranges::max(weights) == 0)) {
    return Invalid("give each of the ", node.inputs.size(),
                   " datasets a weight, none negative and not all 0");
  }
  if (options.size < (tempered ? 0 : 1))
    return Invalid("give a positive `size`");
  // The name rounds the weights.
  if (!weights.empty() && options.size > 0) {
    SL_ASSIGN_OR_RETURN(const std::vector<int64_t> quotas,
                        QuotasOf(options, {}));
    node.identity.options = Join(quotas, " ");
  } else {
    node.identity.options = Cat(stage_name::Exactly(options.temperature), ' ',
                                Join(weights, " ", stage_name::Exactly));
  }
  node.spec.row_order = RowOrder::kShuffled;
  node.lineage.sampled = true;
  node.lineage.drawn_order = HashOf(node.lineage.drawn_order,
                                    node.identity.name, node.identity.options);
  node.open = [options](OpenContext& context) {
    return OpenMix(context, options);
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Mix(const std::vector<Dataset>& datasets, const MixOptions& options,
            Where where) {
  using internal::Cat;
  std::vector<std::string> shown;
  if (!options.weights.empty()) {
    shown.push_back(
        Cat("weights=[", internal::Join(options.weights, ", "), ']'));
  }
  if (options.size != 0) shown.push_back(Cat("size=", options.size));
  if (options.temperature != 0)
    shown.push_back(Cat("temperature=", options.temperature));
  const std::string display = Cat("Mix(", internal::Join(shown, ", "), ')');
  return internal::AddStage(
      {display, {internal::stage_name::Mix(options)}}, where, datasets,
      [&](internal::Node& node) { return internal::BuildMix(node, options); });
}

}  // namespace shapeline
