#include <utility>

#include "shapeline/pipeline/internal/graph/batching.h"
#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline {

Dataset Dataset::Batch(int64_t size, const BatchOptions& options,
                       Where where) const {
  const Remainder remainder = options.remainder;
  const std::string description = internal::Cat(
      "Batch(", size, remainder == Remainder::kShort ? ", remainder=short" : "",
      remainder == Remainder::kDrop ? ", remainder=drop" : "", ')');
  return internal::AddStage(
      {description}, where, {*this}, [&](internal::Node& node) {
        node.open = [size, remainder](internal::Opening& opening) {
          internal::Records& records = opening.input();
          records.batching = FixedBatching(opening.node().label, records.order,
                                           size, remainder);
          return std::move(records);
        };
        return internal::BatchSpec(node.spec, size, remainder);
      });
}

}  // namespace shapeline
