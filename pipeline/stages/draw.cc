#include <map>
#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/open/bounds.h"

namespace shapeline {
namespace internal {
namespace {

// A partner's field. Its worst cases are those of all partners.
class DrawnColumn final : public RoutedColumn {
 public:
  DrawnColumn(ColumnPtr drawn, const Bounds& bounds)
      : RoutedColumn(drawn->dtype()),
        drawn_(std::move(drawn)),
        bounds_(bounds) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    if (!scratch.worst_case()) return drawn_->Extents(scratch, visit);
    return scratch.purpose() == Purpose::kShortest ? bounds_.shortest
                                                   : bounds_.longest;
  }

 private:
  Target Route(Scratch& scratch, const Visit& visit) const override {
    return {*drawn_, scratch, visit};
  }

  ColumnPtr drawn_;
  Bounds bounds_;
};

absl::StatusOr<Records> OpenDraw(Opening& opening) {
  Records records = opening.inputs()[0];
  Records& partners = opening.inputs()[1];
  if (!partners.emptied_by.empty()) {
    return BadData(partners.emptied_by, " leaves no partners to draw");
  }
  const auto draw = [keys = records.keys, order = partners.order,
                     stage_id = opening.node().id](Scratch& scratch,
                                                   const Visit& visit) {
    Random random(scratch.seed(),
                  {stage_id, keys(visit.id).Hash(), visit.pass, visit.salt});
    const int64_t size = order->Size(scratch, visit.pass);
    Visit partner =
        size > 0 ? order->At(scratch, visit.pass, random.Below(size)) : Visit();
    // Two records that draw one partner get different draws of it.
    partner.salt = random.Bits();
    return partner;
  };
  const std::vector<ColumnPtr> drawn =
      Gather(partners.columns, draw, /*isolated=*/true);
  for (size_t field = 0; field < drawn.size(); ++field) {
    records.columns.push_back(std::make_shared<DrawnColumn>(
        drawn[field],
        FindBounds(opening, *partners.columns[field], partners.count)));
  }
  partners.skipped.clear();  // Their keys are unrelated to ours.
  records.Absorb(partners);
  return records;
}

}  // namespace
}  // namespace internal

Dataset Dataset::Draw(const Dataset& partners, Where where) const {
  using internal::AxisAccess;
  return internal::AddStage(
      {"Draw"}, where, {*this, partners}, [&](internal::Node& node) {
        std::vector<FieldSpec> fields = partners.spec().fields;
        // New variables, as the partners may be this very dataset.
        std::map<uint64_t, Axis> renewed;
        for (FieldSpec& field : fields) {
          field.random = true;
          for (Axis& axis : field.axes) {
            if (!axis.has_lengths()) continue;
            AxisAccess::MarkDrawn(axis);
            AxisAccess::Renew(axis, renewed);
          }
        }
        node.open = internal::OpenDraw;
        return internal::AddFields(node.spec, fields);
      });
}

}  // namespace shapeline
