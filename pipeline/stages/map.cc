#include <utility>

#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/map/map_columns.h"

namespace shapeline {

using internal::BoundOp;

Dataset Dataset::Map(const Fields& fields, OpPtr op, const MapOptions& options,
                     Where where) const {
  const std::string description =
      internal::Cat("Map(", BoundOp::Describe(op, fields, options.into), ')');
  return internal::AddStage(
      {description}, where, {*this}, [&](internal::Node& node) {
        SL_ASSIGN_OR_RETURN(
            const auto bound,
            BoundOp::Bind(std::move(op), fields, options.into, node.spec));
        internal::NoteOp(*bound, where, node);
        node.open = [bound](internal::Opening& opening) {
          return OpenMap(opening, bound);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
