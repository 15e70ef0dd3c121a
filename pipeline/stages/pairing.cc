#include "shapeline/pipeline/stages/pairing.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/records/routed_column.h"

namespace shapeline::internal {
namespace {

// Then, as neither has a key twice, each record is paired with itself.
bool OneHoldsTheOther(const Lineage& first, const Lineage& other) {
  const auto [a, b] = std::ranges::mismatch(first.selections, other.selections);
  return a == first.selections.end() || b == other.selections.end();
}

bool SamePasses(const Lineage& first, const Lineage& other, Pairing pairing) {
  return pairing == Pairing::kByPosition
             ? first.passes == other.passes
             : other.passes == 0 || other.drawn_order != 0;
}

// Nothing if the branches share all that their common stages gave them.
std::optional<Shared> LimitOfSharing(const Lineage& first, const Lineage& other,
                                     Pairing pairing) {
  const bool nested = OneHoldsTheOther(first, other);
  if (!nested && pairing == Pairing::kByChangedKey) return Shared::kNothing;
  if (!SamePasses(first, other, pairing)) return Shared::kRecord;
  if (!nested && (first.keys_may_repeat || other.keys_may_repeat))
    return Shared::kLengths;
  return std::nullopt;
}

// Notes the random Maps of different branches that would draw alike.
void FindTwinMaps(Node& node) {
  std::map<const Node*, std::set<size_t>> branches;
  for (size_t branch = 0; branch < node.inputs.size(); ++branch) {
    for (const auto& [field, maps] : node.inputs[branch]->lineage.random_maps) {
      for (const Node* map : maps) branches[map].insert(branch);
    }
  }
  std::map<uint64_t, std::vector<const Node*>> by_id;
  for (const auto& [map, own] : branches) {
    for (const Node* other : by_id[map->id]) {
      // Two that are in just the same branches are alternatives, as in a
      // Concat.
      if (own != branches[other]) node.twin_maps.emplace_back(other, map);
    }
    by_id[map->id].push_back(map);
  }
}

struct AxisPlace {
  int field;
  int axis;
};

// Pairs of axes that the spec calls equal only because their keys are.
std::vector<std::pair<AxisPlace, AxisPlace>> AxesSharedByKey(const Node& node) {
  std::vector<std::pair<AxisPlace, AxisPlace>> pairs;
  std::map<uint64_t, std::pair<AxisPlace, const Node*>> first_uses;
  int field = 0;
  for (const NodePtr& input : node.inputs) {
    for (size_t i = 0; i < input->spec.fields.size(); ++i, ++field) {
      const std::vector<Axis>& axes = node.spec.fields[field].axes;
      for (int axis = 0; axis < std::ssize(axes); ++axis) {
        if (!axes[axis].has_lengths()) continue;
        const AxisPlace place = {field, axis};
        const auto& [first, branch] =
            first_uses
                .try_emplace(AxisAccess::Identity(axes[axis]), place,
                             input.get())
                .first->second;
        if (branch->lineage.selections != input->lineage.selections)
          pairs.emplace_back(first, place);
      }
    }
  }
  return pairs;
}

}  // namespace

absl::Status PairSpecs(Node& node, Pairing pairing) {
  if (node.inputs.empty()) return Invalid("there is no dataset");
  const Lineage& first = node.inputs.front()->lineage;
  const uint64_t own_scope = UniqueNumber();
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const Lineage& other = node.inputs[i]->lineage;
    std::vector<FieldSpec> fields = node.inputs[i]->spec.fields;
    if (const std::optional<Shared> shared =
            LimitOfSharing(first, other, pairing)) {
      // Branches that have the same records and passes stay together.
      uint64_t scope = HashOf(own_scope, other.passes);
      for (const uint64_t stage : other.selections)
        scope = HashOf(scope, stage);
      for (FieldSpec& field : fields) Separate(field, *shared, scope);
    }
    SL_RETURN_IF_ERROR(AddFields(node.spec, fields));
    // A Join leaves out the records that another branch lacks.
    if (pairing != Pairing::kByPosition &&
        other.selections != first.selections) {
      node.lineage.Select();
    }
    node.lineage.keys_may_repeat |= other.keys_may_repeat;
  }
  // The other branches' records now go by keys that are not their own.
  node.lineage.keys_may_repeat |= pairing == Pairing::kByChangedKey;
  FindTwinMaps(node);
  return absl::OkStatus();
}

absl::StatusOr<Records> CheckSharedAxes(OpenContext& context, Records paired) {
  const auto pairs = AxesSharedByKey(context.node());
  if (pairs.empty()) return paired;
  const Spec& spec = context.node().spec;
  const auto check = [&](OpenWorker& worker, int64_t id) {
    for (const auto& [a, b] : pairs) {
      SL_ASSIGN_OR_RETURN(const Shape one, paired.columns[a.field]->Extents(
                                               worker.longest, {id}));
      SL_ASSIGN_OR_RETURN(const Shape other, paired.columns[b.field]->Extents(
                                                 worker.longest, {id}));
      if (one[a.axis] == other[b.axis]) continue;
      return BadData(
          Quote(spec.fields[a.field].name), " has the extents ", one, " and ",
          Quote(spec.fields[b.field].name), " has ", other,
          ", but both come from one stage under one key, so later stages "
          "would take them as equally long; decode each branch after its "
          "Filter");
    }
    return absl::OkStatus();
  };
  SL_ASSIGN_OR_RETURN(const RecordErrors errors,
                      context.ForEach(paired, check));
  return context.Reject(std::move(paired), errors);
}

bool KeySet::Covers(const Key& key) const {
  for (int depth = 0; !empty() && depth <= key.positions.rank(); ++depth) {
    if (hashes_.contains(key.Hash(depth))) return true;
  }
  return false;
}

Records NumberByPosition(OpenContext& context, Records records) {
  if (records.order->identity()) return records;
  const OrderPtr order = std::move(records.order);
  Scratch& scratch = context.worker().longest;
  records.count = order->Size(scratch, 0);
  records.order = IdentityOrder(records.count);
  const auto ids = std::make_shared<Selection>();
  for (int64_t position = 0; position < records.count; ++position) {
    ids->Add(order->At(scratch, 0, position).id);
  }
  records.keys = [ids, keys = std::move(records.keys)](int64_t position) {
    return keys((*ids)[position]);
  };
  records.columns = Gather(std::move(records.columns),
                           [order](Scratch& scratch, const Visit& visit) {
                             Visit found =
                                 order->At(scratch, visit.pass, visit.id);
                             found.salt ^= visit.salt;
                             return found;
                           });
  return records;
}

}  // namespace shapeline::internal
