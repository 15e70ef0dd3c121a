#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/numeric/int128.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/stages/union.h"

namespace shapeline {
namespace internal {
namespace {

// Shares of `size` by the method of largest remainders.
std::vector<int64_t> Apportion(const std::vector<double>& weights,
                               int64_t size) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<int64_t> quotas;
  std::vector<double> remainders;
  for (const double weight : weights) {
    const double share = static_cast<double>(size) * (weight / total);
    quotas.push_back(static_cast<int64_t>(share));
    remainders.push_back(share - std::floor(share));
  }
  for (int64_t left = size - std::reduce(quotas.begin(), quotas.end());
       left > 0; --left) {
    const auto largest = std::ranges::max_element(remainders);
    ++quotas[largest - remainders.begin()];
    *largest = -1;
  }
  return quotas;
}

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

absl::StatusOr<Records> OpenMix(OpenContext& context,
                                const std::vector<int64_t>& quotas) {
  for (size_t i = 0; i < quotas.size(); ++i) {
    const Records& input = context.inputs()[i];
    if (quotas[i] > 0 && !input.emptied_by.empty()) {
      return BadData(input.emptied_by, " leaves no records to mix");
    }
    if (input.order->variation() == Variation::kSize) {
      return Invalid("the size of dataset ", i,
                     " differs between epochs, so its place in a later epoch "
                     "cannot be known; move its random stage after Mix");
    }
  }
  const Branches branches(context);
  return UniteRecords(context, branches,
                      std::make_shared<Mixed>(branches, quotas));
}

absl::Status BuildMix(Node& node, const MixOptions& options) {
  SL_RETURN_IF_ERROR(UniteSpecs(node));
  const std::vector<double>& weights = options.weights;
  if (weights.size() != node.inputs.size() ||
      !std::ranges::all_of(
          weights, [](double w) { return std::isfinite(w) && w >= 0; }) ||
      std::ranges::max(weights) == 0) {
    return Invalid("give each of the ", node.inputs.size(),
                   " datasets a weight, none negative and not all 0");
  }
  if (options.size < 1) return Invalid("give a positive `size`");
  const std::vector<int64_t> quotas = Apportion(weights, options.size);
  for (size_t i = 0; i < quotas.size(); ++i) {
    if (quotas[i] == 0 && weights[i] > 0) {
      return Invalid("dataset ", i, " would never appear; raise `size`");
    }
  }
  node.identity.options = Join(quotas, " ");  // The name rounds the weights.
  node.spec.row_order = RowOrder::kShuffled;
  node.lineage.sampled = true;
  node.lineage.drawn_order =
      HashOf(node.lineage.drawn_order, node.identity.name);
  node.open = [quotas](OpenContext& context) {
    return OpenMix(context, quotas);
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Mix(const std::vector<Dataset>& datasets, const MixOptions& options,
            Where where) {
  const std::string display =
      internal::Cat("Mix(weights=[", internal::Join(options.weights, ", "),
                    "], size=", options.size, ')');
  return internal::AddStage(
      {display, {internal::stage_name::Mix(options)}}, where, datasets,
      [&](internal::Node& node) { return internal::BuildMix(node, options); });
}

}  // namespace shapeline
