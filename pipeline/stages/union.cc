#include "shapeline/pipeline/stages/union.h"

#include <algorithm>
#include <map>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {
namespace {

using SharedOffsets = std::shared_ptr<const Offsets>;

class UnitedColumn final : public RoutedColumn {
 public:
  UnitedColumn(std::vector<ColumnPtr> branches, SharedOffsets ids)
      : RoutedColumn(branches.front()->dtype()),
        branches_(std::move(branches)),
        ids_(std::move(ids)) {}

 private:
  Target Route(Scratch& scratch, const Visit& visit) const override {
    const auto [branch, id] = ids_->Find(visit.id);
    return {*branches_[branch], scratch, {id, visit.pass, visit.salt}};
  }

  std::vector<ColumnPtr> branches_;
  SharedOffsets ids_;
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
  if (AxisAccess::Drawn(a) || AxisAccess::Drawn(b)) AxisAccess::MarkDrawn(axis);
  if (AxisAccess::Late(a) || AxisAccess::Late(b)) AxisAccess::MarkLate(axis);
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
  if (field.draw != other.draw) field.draw = HashOf(field.draw, other.draw);
  return absl::OkStatus();
}

}  // namespace

absl::Status UniteSpecs(Node& node) {
  if (node.inputs.empty()) return Invalid("there is no dataset");
  bool drawn = false;
  uint64_t orders = HashOf(node.description);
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
    node.lineage.sampled |= input->lineage.sampled;
    drawn |= input->lineage.drawn_order != 0;
    orders = HashOf(orders, input->lineage.drawn_order);
  }
  node.lineage.drawn_order = drawn ? orders : 0;
  return absl::OkStatus();
}

Branches::Branches(const std::vector<Records>& inputs) {
  for (const Records& input : inputs) {
    orders_.push_back(input.order);
    ids_.Add(input.count);
  }
}

Variation Branches::variation() const {
  return std::ranges::max(orders_, {}, &Order::variation)->variation();
}

Records Unite(Opening& opening, OrderPtr order) {
  const std::vector<Records>& inputs = opening.inputs();
  const auto ids = std::make_shared<const Offsets>(Branches(inputs).ids());
  Records united = {.count = ids->total(), .order = std::move(order)};
  std::vector<Keys> keys;
  for (const Records& input : inputs) {
    united.Absorb(input);
    keys.push_back(input.keys);
  }
  united.emptied_by = inputs.front().emptied_by;
  united.keys = [ids, keys = std::move(keys)](int64_t id) {
    const auto [branch, within] = ids->Find(id);
    return keys[branch](within);
  };
  const Node& node = opening.node();
  for (const FieldSpec& field : node.spec.fields) {
    std::vector<ColumnPtr> columns(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      columns[i] = inputs[i].columns[*node.inputs[i]->spec.IndexOf(field.name)];
    }
    united.columns.push_back(
        std::make_shared<UnitedColumn>(std::move(columns), ids));
  }
  return united;
}

}  // namespace shapeline::internal
