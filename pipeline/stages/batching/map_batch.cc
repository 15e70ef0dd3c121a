#include <algorithm>
#include <optional>
#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/load/batch_maps.h"
#include "shapeline/pipeline/internal/map/function_op.h"
#include "shapeline/pipeline/internal/map/op_stage.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"

namespace shapeline {
namespace internal {
namespace {

struct InputAxis {
  int field;
  int axis;
};

// The axis of an input, beyond its rows, that is the same as `axis`.
std::optional<InputAxis> FindInputAxis(const Axis& axis, const Spec& spec,
                                       const BoundOp& op) {
  for (const int field : op.input_fields()) {
    const std::vector<Axis>& axes = spec.fields[field].axes;
    for (int index = 1; index < std::ssize(axes); ++index) {
      if (axes[index].SameAs(axis)) return InputAxis{field, index};
    }
  }
  return std::nullopt;
}

// Gives an output the very axes of the inputs, and the pad value of the field
// that it replaces.
absl::Status SettleOutput(const Spec& before, const BoundOp& op,
                          FieldSpec& output) {
  const Axis& rows = before.fields[0].axes[0];
  if (output.rank() == 0 || !output.axes[0].SameAs(rows)) {
    return Invalid("each output must have the batch's rows first, but found ",
                   output);
  }
  for (int index = 1; index < output.rank(); ++index) {
    Axis& axis = output.axes[index];
    if (!axis.has_lengths()) continue;
    const std::optional<InputAxis> place = FindInputAxis(axis, before, op);
    if (!place) {
      return Invalid(
          "axis ", index, " of ", output,
          " is neither a number nor an axis of an input, so its lengths are "
          "unknown; change lengths with a Map before batching");
    }
    axis = before.fields[place->field].axes[place->axis];
  }
  const absl::StatusOr<FieldSpec> replaced = before.Find(output.name);
  output.pad_value = replaced.ok() && replaced->dtype == output.dtype
                         ? replaced->pad_value
                         : std::nullopt;
  return absl::OkStatus();
}

Records OpenMapBatch(OpenContext& context,
                     const std::shared_ptr<const BoundOp>& op) {
  const Spec& before = context.node().inputs.front()->spec;
  const Spec& after = context.node().spec;
  Records records = context.input();
  BatchMap map = {op,
                  {},
                  {},
                  context.node().label,
                  context.hashes().seed,
                  context.AddTimer()};
  for (const int field : op->input_fields()) {
    map.inputs.push_back({before.fields[field], records.columns[field]});
  }
  records.columns.resize(after.fields.size());
  for (const int field : op->output_fields()) {
    const FieldSpec& output = after.fields[field];
    std::vector<GeneratedColumn::Extent> extents;
    for (int index = 1; index < output.rank(); ++index) {
      const Axis& axis = output.axes[index];
      const auto place =
          axis.has_lengths() ? FindInputAxis(axis, before, *op) : std::nullopt;
      extents.push_back(
          {place ? context.input().columns[place->field] : nullptr,
           place ? place->axis - 1 : axis.max()});
    }
    records.columns[field] = std::make_shared<GeneratedColumn>(
        GeneratedColumn::Kind::kBatchMap, output.dtype, std::move(extents));
    map.outputs.push_back({output, records.columns[field]});
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the spec is batched.
  records.batching->maps.push_back(std::make_shared<BatchMap>(std::move(map)));
  return records;
}

absl::Status BuildMapBatch(Node& node, OpPtr op, const Fields& fields,
                           const Fields& into) {
  const Spec& before = node.inputs.front()->spec;
  if (!before.batched) {
    return Invalid("its input is not batched; use Map, or batch it first");
  }
  if (before.row_order == RowOrder::kContinuing) {
    return Invalid(
        "after Lanes, ranks share the rows of a batch, so its results would "
        "depend on their number; use Map");
  }
  // Or the op would take an axis that is padded to one length for a number.
  Spec bound = before;
  for (FieldSpec& field : bound.fields) {
    std::ranges::for_each(field.axes, AxisAccess::MarkUnpadded);
  }
  SL_ASSIGN_OR_RETURN(const auto batch_op,
                      BoundOp::Bind(std::move(op), fields, into, bound,
                                    /*planned=*/false));
  node.spec.fields.resize(bound.fields.size());
  for (const int field : batch_op->output_fields()) {
    node.spec.fields[field] = bound.fields[field];
    SL_RETURN_IF_ERROR(
        SettleOutput(before, *batch_op, node.spec.fields[field]));
  }
  node.open = [batch_op](OpenContext& context) {
    return OpenMapBatch(context, batch_op);
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::MapBatch(const Fields& fields, OpPtr op,
                          const MapOptions& options, Where where) const {
  internal::StageInfo info =
      internal::OpStageInfo("MapBatch", op, fields, options, where);
  info.accepts_batches = true;
  return internal::AddStage(info, where, {*this}, [&](internal::Node& node) {
    return internal::BuildMapBatch(node, std::move(op), fields, options.into);
  });
}

Dataset Dataset::MapBatch(const Fields& fields, DynamicFunction function,
                          const FunctionOptions& options, Where where) const {
  return MapBatch(
      fields,
      internal::MakeFunctionOp(
          internal::UserFunction::From(std::move(function)), options),
      {.into = options.into}, where);
}

}  // namespace shapeline
