#include <utility>

#include "shapeline/pipeline/internal/graph/batch_spec.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/plan/fixed_schedule.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"

namespace shapeline {

Dataset Dataset::Batch(int64_t size, const BatchOptions& options,
                       Where where) const {
  const Remainder remainder = options.remainder;
  const auto padding = internal::Padding::Of(options);
  const std::string display = internal::Cat(
      "Batch(", size, remainder == Remainder::kShort ? ", remainder=short" : "",
      remainder == Remainder::kDrop ? ", remainder=drop" : "",
      padding.Describe(), ')');
  return internal::AddStage(
      {display,
       {internal::stage_name::Batch(size, remainder),
        internal::stage_name::ExactOptions(padding)}},
      where, {*this}, [&](internal::Node& node) {
        SL_ASSIGN_OR_RETURN(const auto masks,
                            internal::BatchSpec(node.spec, size, options));
        node.open = [size, remainder, masks](internal::OpenContext& context) {
          internal::Records& records = context.input();
          AddMasks(masks, records.columns);
          records.batching = FixedBatching(context.node().label, records.order,
                                           size, remainder);
          return std::move(records);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
