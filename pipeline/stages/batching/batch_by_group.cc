#include <utility>

#include "shapeline/pipeline/internal/graph/batch_spec.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"
#include "shapeline/pipeline/internal/plan/group_schedule.h"
#include "shapeline/pipeline/stages/shuffle_cost.h"

namespace shapeline {
namespace internal {
namespace {

absl::StatusOr<Records> OpenGroups(OpenContext& context,
                                   const GroupOptions& options,
                                   const GroupSource& source,
                                   const std::vector<Mask>& masks) {
  SL_ASSIGN_OR_RETURN(Groups read, source.Read(context));
  Records& records = context.input();
  if (records.count > 0 && std::ssize(read.names) < options.groups) {
    return BadData("a batch needs ", CountOf(options.groups, "group"),
                   ", but the data has ", read.names.size(),
                   "; lower `groups`");
  }
  SL_RETURN_IF_ERROR(CheckShuffleCost(context, /*by_sources=*/false));
  AddMasks(masks, records.columns);
  records.batching = {
      .schedule =
          [options, groups = std::make_shared<const Groups>(std::move(read)),
           order = records.order,
           seed = context.hashes().seed](Scratch& scratch, uint64_t epoch) {
            return ScheduleGroups(options, *groups, order, scratch, seed,
                                  epoch);
          },
      .stage = context.node().label};
  return std::move(records);
}

absl::Status BuildGroups(Node& node, const GroupOptions& options) {
  if (options.groups < 1 || options.rows_per_group < 1 ||
      options.groups > kUnbounded / options.rows_per_group) {
    return Invalid("`groups` and `rows_per_group` must be positive");
  }
  SL_ASSIGN_OR_RETURN(
      const GroupSource source,
      GroupSource::Bind(node.spec, options.field, options.group));
  AddRowAxis(node.spec, options.groups * options.rows_per_group);
  SL_ASSIGN_OR_RETURN(const std::vector<Mask> masks,
                      PaddingSpec(node.spec, Padding::Of(options)));
  node.spec.row_order = RowOrder::kShuffled;
  node.lineage.DrawOrder();
  node.open = [options, source, masks](OpenContext& context) {
    return OpenGroups(context, options, source, masks);
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::BatchByGroup(const GroupOptions& options, Where where) const {
  const auto padding = internal::Padding::Of(options);
  const std::string display = internal::Cat(
      "BatchByGroup(", options.field.empty() ? "keys" : options.field,
      ", groups=", options.groups, ", rows_per_group=", options.rows_per_group,
      padding.Describe(), ')');
  return internal::AddStage({display,
                             {internal::stage_name::BatchByGroup(options),
                              internal::stage_name::ExactOptions(padding)}},
                            where, {*this}, [&](internal::Node& node) {
                              return internal::BuildGroups(node, options);
                            });
}

}  // namespace shapeline
