#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/map/map_columns.h"
#include "shapeline/pipeline/internal/open/measure.h"

namespace shapeline {
namespace internal {
namespace {

absl::StatusOr<Records> OpenValueFilter(Opening& opening,
                                        std::shared_ptr<const BoundOp> keep) {
  const ColumnPtr answers = MapColumn(opening, std::move(keep));
  const Measurements measured =
      Measure(opening, 1,
              [&](Inspector& inspector, int64_t id, absl::Span<int64_t> word) {
                SL_ASSIGN_OR_RETURN(const TensorRef answer,
                                    answers->Get(inspector.load, {id}));
                word[0] = answer.As<uint8_t>()();
                return absl::OkStatus();
              });
  // Bad records stay until Reject has named them.
  Selection kept;
  Faults faults;
  for (int64_t id = 0; id < opening.input().count; ++id) {
    const auto fault = measured.faults.find(id);
    if (fault != measured.faults.end()) {
      faults[kept.size()] = fault->second;
    } else if (measured.table.words()[id] == 0) {
      continue;
    }
    kept.Add(id);
  }
  opening.Count(kFilteredOut, opening.input().count - kept.size());
  return opening.Reject(Subset(opening.input(), std::move(kept)), faults);
}

absl::Status RefuseRandom(const FieldSpec& field) {
  return Invalid("records are chosen once in Open, but ", Quote(field.name),
                 " differs between epochs; Filter before the random stage");
}

}  // namespace
}  // namespace internal

using internal::AddStage;
using internal::Cat;
using internal::Inspector;
using internal::Node;
using internal::Opening;

Dataset Dataset::Filter(std::function<bool(std::string_view)> keep,
                        Where where) const {
  return AddStage({"Filter(keys)"}, where, {*this}, [&](Node& node) {
    node.open = [keep = std::move(keep)](Opening& opening) {
      return opening.KeepIf(opening.input(), internal::kFilteredOut,
                            [&](Inspector&, int64_t id) {
                              return keep(opening.input().keys(id).ToString());
                            });
    };
    return absl::OkStatus();
  });
}

Dataset Dataset::FilterExtents(const Fields& fields,
                               std::function<bool(const Shape&)> keep,
                               Where where) const {
  const std::string description =
      Cat("Filter(extents of ", internal::Join(fields.names(), ", "), ')');
  return AddStage({description}, where, {*this}, [&](Node& node) {
    if (fields.names().size() != 1) return internal::Invalid("name one field");
    SL_ASSIGN_OR_RETURN(const int index, node.spec.IndexOf(fields.names()[0]));
    const FieldSpec& field = node.spec.fields[index];
    for (int axis = 0; axis < field.rank(); ++axis) {
      SL_RETURN_IF_ERROR(internal::RequirePlanned(field, axis));
      if (internal::AxisAccess::Drawn(field.axes[axis])) {
        return internal::RefuseRandom(field);
      }
    }
    node.open = [index, keep = std::move(keep)](Opening& opening) {
      const internal::Column& column = *opening.input().columns[index];
      return opening.KeepIf(opening.input(), internal::kFilteredOut,
                            [&](Inspector& inspector, int64_t id) {
                              const auto extents =
                                  column.Extents(inspector.longest, {id});
                              // Without extents it fails when it loads.
                              return !extents.ok() || keep(*extents);
                            });
    };
    return absl::OkStatus();
  });
}

Dataset Dataset::FilterValues(const Fields& fields, OpPtr keep,
                              Where where) const {
  const std::string description =
      Cat("Filter(", internal::BoundOp::Describe(keep, fields, {}), ')');
  return AddStage({description}, where, {*this}, [&](Node& node) {
    Spec answered = node.spec;
    SL_ASSIGN_OR_RETURN(
        const auto bound,
        internal::BoundOp::Bind(std::move(keep), fields, {}, answered));
    if (bound->outputs().front().random) {
      return internal::RefuseRandom(
          *std::ranges::max_element(bound->inputs(), {}, &FieldSpec::random));
    }
    internal::NoteOp(*bound, where, node);
    node.open = [bound](Opening& opening) {
      return internal::OpenValueFilter(opening, bound);
    };
    return absl::OkStatus();
  });
}

}  // namespace shapeline
