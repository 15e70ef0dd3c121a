#include <utility>

#include "shapeline/pipeline/internal/map/function_op.h"
#include "shapeline/pipeline/internal/map/mapped_column.h"
#include "shapeline/pipeline/internal/map/op_stage.h"
#include "shapeline/pipeline/internal/open/measure.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline {
namespace internal {
namespace {

absl::StatusOr<Records> OpenValueFilter(OpenContext& context,
                                        std::shared_ptr<const BoundOp> keep) {
  const ColumnPtr answers =
      MappedColumn(std::make_shared<Mapping>(context, std::move(keep)), 0);
  const auto ask = [&](OpenWorker& worker, int64_t id,
                       absl::Span<int64_t> word) {
    SL_ASSIGN_OR_RETURN(const TensorRef answer,
                        answers->Get(worker.load, {id}));
    word[0] = answer.As<uint8_t>()();
    return absl::OkStatus();
  };
  SL_ASSIGN_OR_RETURN(const Measurements measured, Measure(context, 1, ask));
  // Bad records stay until Reject has named them.
  Selection kept;
  RecordErrors errors;
  for (int64_t id = 0; id < context.input().count; ++id) {
    const auto error = measured.errors.find(id);
    if (error != measured.errors.end()) {
      errors[kept.size()] = error->second;
    } else if (measured.table[id] == 0) {
      continue;
    }
    kept.Add(id);
  }
  context.Count(kFilteredOut, context.input().count - kept.size());
  return context.Reject(Subset(context.input(), std::move(kept)), errors);
}

absl::StatusOr<Records> OpenExtentsFilter(OpenContext& context,
                                          const std::vector<int>& fields,
                                          const ExtentsPredicate& keep) {
  const Records& input = context.input();
  return context.KeepIf(
      input, kFilteredOut,
      [&](OpenWorker& worker, int64_t id) -> absl::StatusOr<bool> {
        Shapes shapes;
        for (const int field : fields) {
          const auto extents =
              input.columns[field]->Extents(worker.longest, {id});
          if (!extents.ok()) {
            if (context.IsFatal(extents.status())) return extents.status();
            return true;  // It fails when it loads.
          }
          shapes.push_back(*extents);
        }
        return keep(shapes);
      });
}

absl::Status RefuseRandom(const FieldSpec& field) {
  return Invalid("records are chosen once in Open, but ", Quote(field.name),
                 " differs between epochs; Filter before the random stage");
}

absl::Status BuildExtentsFilter(Node& node, const Fields& fields, int shapes,
                                ExtentsPredicate keep) {
  SL_ASSIGN_OR_RETURN(const std::vector<int> indices,
                      IndicesOf(node.spec, fields));
  if (indices.empty()) return Invalid("no field is named");
  if (std::ssize(indices) != shapes) {
    return Invalid("the function takes ", CountOf(shapes, "Shape"),
                   ", but is given ", CountOf(std::ssize(indices), "field"));
  }
  for (const int index : indices) {
    const FieldSpec& field = node.spec.fields[index];
    for (int axis = 0; axis < field.rank(); ++axis) {
      SL_RETURN_IF_ERROR(RequirePlanned(field, axis));
    }
    if (HasRandomExtents(field)) return RefuseRandom(field);
  }
  node.lineage.Select();
  node.open = [indices, keep = std::move(keep)](OpenContext& context) {
    return OpenExtentsFilter(context, indices, keep);
  };
  return absl::OkStatus();
}

absl::Status BuildValueFilter(Node& node, const Fields& fields, OpPtr keep) {
  Spec answered = node.spec;
  SL_ASSIGN_OR_RETURN(const auto bound,
                      BoundOp::Bind(std::move(keep), fields, {}, answered));
  for (const FieldSpec& input : bound->inputs()) {
    if (input.random) return RefuseRandom(input);
  }
  if (bound->traits().random) {
    return Invalid(
        "records are chosen once in Open, so its function cannot draw; for a "
        "fresh sample in each epoch, Shuffle and Take");
  }
  node.lineage.unversioned |= bound->traits().version.empty();
  node.lineage.Select();
  node.open = [bound](OpenContext& context) {
    return OpenValueFilter(context, bound);
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

using internal::AddStage;
using internal::Node;

Dataset Dataset::Filter(std::function<bool(std::string_view)> keep,
                        Where where) const {
  return AddStage(
      {.display = "Filter(keys)", .identity = {"Filter(keys)"}}, where, {*this},
      [&](Node& node) {
        node.lineage.Select();
        node.open = [keep = std::move(keep)](internal::OpenContext& context) {
          return context.KeepIf(
              context.input(), internal::kFilteredOut,
              [&](internal::OpenWorker&, int64_t id) {
                return keep(context.input().keys(id).ToString());
              });
        };
        return absl::OkStatus();
      });
}

Dataset Dataset::FilterExtents(const Fields& fields, ExtentsPredicate keep,
                               Where where) const {
  return FilterByShapes(fields, static_cast<int>(fields.names().size()),
                        std::move(keep), where);
}

Dataset Dataset::FilterValues(const Fields& fields, ValuesPredicate keep,
                              const FilterOptions& options, Where where) const {
  return FilterByOp(fields,
                    internal::MakePredicateOp(std::move(keep),
                                              fields.names().size(), options),
                    where);
}

Dataset Dataset::FilterByShapes(const Fields& fields, int shapes,
                                ExtentsPredicate keep, Where where) const {
  const std::string display = internal::Cat(
      "Filter(extents of ", internal::Join(fields.names(), ", "), ')');
  return AddStage({display, {internal::stage_name::FilterExtents(fields)}},
                  where, {*this}, [&](Node& node) {
                    return internal::BuildExtentsFilter(node, fields, shapes,
                                                        std::move(keep));
                  });
}

Dataset Dataset::FilterByOp(const Fields& fields, OpPtr keep,
                            Where where) const {
  return AddStage(internal::OpStageInfo("Filter", keep, fields, {}, where),
                  where, {*this}, [&](Node& node) {
                    return internal::BuildValueFilter(node, fields,
                                                      std::move(keep));
                  });
}

}  // namespace shapeline
