#include <map>
#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/open/bounds.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/records/routed_column.h"

namespace shapeline {
namespace internal {
namespace {

// A partner's field. Its worst cases are those of all partners.
class DrawnColumn final : public ForwardingColumn {
 public:
  DrawnColumn(const ColumnPtr& drawn, const Bounds& bounds)
      : ForwardingColumn(drawn, drawn->provenance(), 0), bounds_(bounds) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    if (!scratch.worst_case()) return input().Extents(scratch, visit);
    return scratch.purpose() == Purpose::kShortest ? bounds_.shortest
                                                   : bounds_.longest;
  }

 private:
  Bounds bounds_;
};

absl::StatusOr<Records> OpenDraw(OpenContext& context) {
  Records records = context.inputs()[0];
  Records& partners = context.inputs()[1];
  if (!partners.emptied_by.empty()) {
    return BadData(partners.emptied_by, " leaves no partners to draw");
  }
  const auto draw = [keys = records.keys, order = partners.order,
                     stage_seed = context.hashes().seed](Scratch& scratch,
                                                         const Visit& visit) {
    Random random = DrawsFor(scratch.seed(), stage_seed, keys(visit.id), visit);
    const int64_t size = order->Size(scratch, visit.pass);
    Visit partner =
        size > 0 ? order->At(scratch, visit.pass, random.Below(size)) : Visit();
    // Two records that draw one partner get different draws of it.
    partner.salt = random.Bits();
    return partner;
  };
  const std::vector<ColumnPtr> drawn = Gather(partners.columns, draw);
  for (int field = 0; field < std::ssize(drawn); ++field) {
    SL_ASSIGN_OR_RETURN(const Bounds bounds,
                        FindBounds(context, partners, field));
    records.columns.push_back(
        std::make_shared<DrawnColumn>(drawn[field], bounds));
  }
  partners.skipped.clear();  // Their keys are unrelated to ours.
  records.Merge(partners);
  return records;
}

}  // namespace
}  // namespace internal

Dataset Dataset::Draw(const Dataset& partners, Where where) const {
  using internal::AxisAccess;
  return internal::AddStage(
      {.display = "Draw", .identity = {"Draw"}}, where, {*this, partners},
      [&](internal::Node& node) {
        std::vector<FieldSpec> fields = partners.spec().fields;
        // New variables and draws, as the partners may be this very dataset.
        const uint64_t scope = internal::UniqueNumber();
        std::map<uint64_t, Axis> renewed;
        for (FieldSpec& field : fields) {
          field.random = true;
          Separate(field, internal::Shared::kNothing, scope);
          for (Axis& axis : field.axes) {
            if (!axis.has_lengths()) continue;
            AxisAccess::MarkRandom(axis);
            AxisAccess::Renew(axis, renewed);
          }
        }
        node.open = internal::OpenDraw;
        return internal::AddFields(node.spec, fields);
      });
}

}  // namespace shapeline
