#include <utility>

#include "shapeline/pipeline/internal/graph/batch_spec.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/plan/fixed_schedule.h"

namespace shapeline {

Dataset Dataset::Batch(int64_t size, const BatchOptions& options,
                       Where where) const {
  const Remainder remainder = options.remainder;
  const std::string display = internal::Cat(
      "Batch(", size, remainder == Remainder::kShort ? ", remainder=short" : "",
      remainder == Remainder::kDrop ? ", remainder=drop" : "", ')');
  return internal::AddStage(
      {display, {internal::stage_name::Batch(size, remainder)}}, where, {*this},
      [&](internal::Node& node) {
        node.open = [size, remainder](internal::OpenContext& context) {
          internal::Records& records = context.input();
          records.batching = FixedBatching(context.node().label, records.order,
                                           size, remainder);
          return std::move(records);
        };
        return internal::BatchSpec(node.spec, size, remainder);
      });
}

}  // namespace shapeline
