#include "shapeline/pipeline/stages/union.h"

#include <algorithm>
#include <map>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/records/routed_column.h"

namespace shapeline::internal {
namespace {

class UnionRouter final : public Router {
 public:
  explicit UnionRouter(Offsets ids) : ids_(std::move(ids)) {}

  Target Route(Scratch&, const Visit& visit) const override {
    const auto [branch, id] = ids_.Find(visit.id);
    return {{id, visit.pass, visit.salt}, branch};
  }

 private:
  Offsets ids_;
};

// Axes that are shared within each of two specs stay shared.
using UnitedAxes = std::map<std::pair<uint64_t, uint64_t>, Axis>;

Axis UniteAxes(const Axis& a, const Axis& b, UnitedAxes& united) {
  if (a.SameAs(b)) return a;
  const int64_t min = std::min(a.min(), b.min());
  const int64_t max = std::max(a.max(), b.max());
  const std::string name = !a.name().empty()   ? a.name()
                           : !b.name().empty() ? b.name()
                                               : "length";
  Axis axis = a.fixed() && b.fixed() && a.max() == b.max()
                  ? Axis::Padded(name, max)
                  : Axis::Variable(name, min, max);
  if (AxisAccess::IsRandom(a) || AxisAccess::IsRandom(b))
    AxisAccess::MarkRandom(axis);
  if (AxisAccess::IsDeferred(a) || AxisAccess::IsDeferred(b))
    AxisAccess::MarkDeferred(axis);
  return united
      .try_emplace({AxisAccess::Identity(a), AxisAccess::Identity(b)}, axis)
      .first->second;
}

absl::Status UniteFields(FieldSpec& field, const FieldSpec& other,
                         UnitedAxes& united) {
  bool fits = field.dtype == other.dtype && field.rank() == other.rank() &&
              field.rate == other.rate;
  // Unequal numbers along the first axis are lengths; along another, widths.
  for (int axis = 1; fits && axis < field.rank(); ++axis) {
    fits = !field.axes[axis].fixed() || !other.axes[axis].fixed() ||
           field.axes[axis].max() == other.axes[axis].max();
  }
  if (!fits) return Invalid("one dataset has ", field, ", and another ", other);
  if (field.vocabulary != other.vocabulary) {
    return Invalid(
        "the ids of ", Quote(field.name),
        " come from different vocabularies; Encode after this stage");
  }
  for (int axis = 0; axis < field.rank(); ++axis) {
    field.axes[axis] = UniteAxes(field.axes[axis], other.axes[axis], united);
  }
  if (field.range && other.range) {
    field.range = {std::min(field.range->begin, other.range->begin),
                   std::max(field.range->end, other.range->end)};
  } else {
    field.range.reset();
  }
  field.random |= other.random;
  if (field.preprocessing != other.preprocessing) field.preprocessing.clear();
  if (field.draw != other.draw) field.draw = HashOf(field.draw, other.draw);
  return absl::OkStatus();
}

}  // namespace

absl::Status UniteSpecs(Node& node) {
  if (node.inputs.empty()) return Invalid("there is no dataset");
  bool drawn = false;
  Lineage& lineage = node.lineage;
  uint64_t orders = HashOf(node.identity.name);
  uint64_t selection = lineage.passes = orders;
  lineage.keys_may_repeat = true;
  for (const NodePtr& input : node.inputs) {
    const Spec& spec = input->spec;
    for (const FieldSpec& field : spec.fields) {
      SL_RETURN_IF_ERROR(WithContext("in the first dataset",
                                     node.spec.IndexOf(field.name).status()));
    }
    UnitedAxes united;
    for (FieldSpec& field : node.spec.fields) {
      SL_ASSIGN_OR_RETURN(const FieldSpec other, spec.Find(field.name));
      SL_RETURN_IF_ERROR(UniteFields(field, other, united));
    }
    node.spec.row_order = std::max(node.spec.row_order, spec.row_order);
    selection = HashOf(selection, input->lineage.selections.size());
    for (const uint64_t stage : input->lineage.selections)
      selection = HashOf(selection, stage);
    lineage.passes = HashOf(lineage.passes, input->lineage.passes);
    lineage.sampled |= input->lineage.sampled;
    drawn |= input->lineage.drawn_order != 0;
    orders = HashOf(orders, input->lineage.drawn_order);
  }
  lineage.selections = {selection};
  lineage.drawn_order = drawn ? orders : 0;
  return absl::OkStatus();
}

Branches::Branches(OpenContext& context)
    : fingerprint_(Add(context, context.node(), 1, 0)) {}

uint64_t Branches::Add(OpenContext& context, const Node& node, uint64_t stride,
                       uint64_t offset) {
  const uint64_t count = node.inputs.size();
  uint64_t fingerprint = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const Node& input = *node.inputs[i];
    if (&input != context.input_nodes()[size()]) {
      fingerprint = HashOf(
          fingerprint, Add(context, input, stride * count, offset * count + i));
      continue;
    }
    const Records& records = context.inputs()[size()];
    fingerprint = HashOf(fingerprint, records.fingerprint);
    ids_.Add(records.count);
    branches_.push_back({records.order, stride * count, offset * count + i});
  }
  return fingerprint;
}

Variation Branches::variation() const {
  Variation most = Variation::kNothing;
  for (const Branch& branch : branches_)
    most = std::max(most, branch.order->variation());
  return most;
}

Records UniteRecords(OpenContext& context, const Branches& branches,
                     OrderPtr order) {
  const std::vector<Records>& inputs = context.inputs();
  const auto router = std::make_shared<UnionRouter>(branches.ids());
  Records united = {.count = branches.ids().total(), .order = std::move(order)};
  const auto keys = std::make_shared<std::vector<Keys>>();
  for (const Records& input : inputs) {
    united.Merge(input);
    keys->push_back(input.keys);
  }
  united.fingerprint = branches.fingerprint();
  united.emptied_by = inputs.front().emptied_by;
  united.keys = [ids = std::make_shared<const Offsets>(branches.ids()),
                 keys](int64_t id) {
    const auto [branch, within] = ids->Find(id);
    return (*keys)[branch](within);
  };
  for (const FieldSpec& field : context.node().spec.fields) {
    std::vector<ColumnPtr> columns(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      columns[i] =
          inputs[i]
              .columns[*context.input_nodes()[i]->spec.IndexOf(field.name)];
    }
    united.columns.push_back(
        std::make_shared<RoutedColumn>(std::move(columns), router));
  }
  return united;
}

}  // namespace shapeline::internal
