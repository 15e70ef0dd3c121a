#include <algorithm>
#include <utility>

#include "absl/numeric/int128.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/open/groups.h"
#include "shapeline/pipeline/internal/plan/permutation.h"
#include "shapeline/pipeline/internal/plan/quotas.h"
#include "shapeline/pipeline/stages/shuffle_cost.h"

namespace shapeline {
namespace internal {
namespace {

// For each class its rising ids, each as often as an epoch visits it.
using Members = std::vector<std::vector<int64_t>>;

class Balanced final : public Order {
 public:
  Balanced(Members members, const std::vector<int64_t>& quotas,
           uint64_t stage_seed)
      : Order(Variation::kMembers),
        members_(std::move(members)),
        stage_seed_(stage_seed) {
    for (const int64_t quota : quotas) quotas_.Add(quota);
  }

  int64_t Size(Scratch&, uint64_t) const override { return quotas_.total(); }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    const uint64_t key = HashOf(scratch.seed(), stage_seed_);
    const auto [group, within] =
        quotas_.Find(Permute(position, quotas_.total(), HashOf(key, pass)));
    const std::vector<int64_t>& members = members_[group];
    const absl::uint128 taken =
        absl::uint128(quotas_.size(group)) * pass + within;
    const auto round = static_cast<uint64_t>(taken / members.size());
    const int64_t member =
        Permute(static_cast<int64_t>(taken % members.size()),
                std::ssize(members), HashOf(key, group, round));
    // The salt tells apart the records that have one id or one key.
    return {members[member], round, static_cast<uint64_t>(member)};
  }

 private:
  Members members_;
  Offsets quotas_;
  uint64_t stage_seed_;
};

absl::StatusOr<Records> OpenBalance(OpenContext& context,
                                    const BalanceOptions& options,
                                    const GroupSource& source) {
  SL_ASSIGN_OR_RETURN(const Groups groups, source.Read(context));
  Records& records = context.input();
  Scratch& scratch = context.worker().longest;
  const Order& order = records.order->Unshuffled();
  const int64_t visits = order.Size(scratch, 0);
  if (visits == 0) return std::move(records);
  SL_RETURN_IF_ERROR(CheckShuffleCost(context, /*by_sources=*/false));
  Members members(groups.names.size());
  for (int64_t position = 0; position < visits; ++position) {
    const int64_t id = order.At(scratch, 0, position).id;
    members[groups.of_record[id]].push_back(id);
  }
  std::vector<double> sizes;
  sizes.reserve(members.size());
  for (std::vector<int64_t>& ids : members) {
    std::ranges::sort(ids);
    sizes.push_back(static_cast<double>(ids.size()));
  }
  const std::vector<int64_t> quotas =
      Apportion(AtTemperature(sizes, options.temperature),
                options.size > 0 ? options.size : visits);
  for (size_t group = 0; group < quotas.size(); ++group) {
    if (quotas[group] > 0 || members[group].empty()) continue;
    return Invalid("the class ", Quote(groups.names[group]),
                   " would never appear; raise `size` or `temperature`");
  }
  records.order = std::make_shared<Balanced>(std::move(members), quotas,
                                             context.hashes().seed);
  return std::move(records);
}

absl::Status BuildBalance(Node& node, const BalanceOptions& options) {
  if (!(options.temperature > 0))
    return Invalid("`temperature` must be positive");
  if (options.size < 0) return Invalid("`size` cannot be negative");
  if (node.lineage.sampled) {
    return Invalid(
        "it counts each class once in Open, but its input has other records "
        "in each epoch; move it before the stage that samples them");
  }
  SL_ASSIGN_OR_RETURN(
      const GroupSource source,
      GroupSource::Bind(node.spec, options.field, options.group));
  node.spec.row_order = RowOrder::kShuffled;
  node.lineage.sampled = true;
  node.lineage.DrawOrder();
  node.lineage.passes = UniqueNumber();
  node.open = [options, source](OpenContext& context) {
    return OpenBalance(context, options, source);
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::BalanceClasses(const BalanceOptions& options,
                                Where where) const {
  using internal::Cat;
  const std::string display =
      Cat("BalanceClasses(", options.field.empty() ? "keys" : options.field,
          options.temperature != BalanceOptions().temperature
              ? Cat(", temperature=", options.temperature)
              : "",
          options.size != 0 ? Cat(", size=", options.size) : "", ')');
  return internal::AddStage(
      {display,
       {internal::stage_name::BalanceClasses(options),
        internal::stage_name::Exactly(options.temperature)}},
      where, {*this}, [&](internal::Node& node) {
        return internal::BuildBalance(node, options);
      });
}

}  // namespace shapeline
