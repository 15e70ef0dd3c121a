#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/map/function_op.h"
#include "shapeline/pipeline/internal/map/op_stage.h"
#include "shapeline/pipeline/internal/map/open_map.h"

namespace shapeline {
namespace internal {
namespace {

absl::Status BuildMap(Node& node, OpPtr op, const Fields& fields,
                      const Fields& into) {
  SL_ASSIGN_OR_RETURN(const auto bound,
                      BoundOp::Bind(std::move(op), fields, into, node.spec));
  node.lineage.unversioned |= bound->traits().version.empty();
  const Lineage& before = node.inputs.front()->lineage;
  for (const FieldSpec& output : bound->outputs()) {
    node.lineage.random_maps.erase(output.name);
    if (bound->traits().random)
      node.lineage.AddRandomMaps(output.name, {&node});
    for (const auto& [field, maps] : before.random_maps) {
      if (std::ranges::count(fields.names(), field) > 0) {
        node.lineage.AddRandomMaps(output.name, maps);
      }
    }
  }
  node.open = [bound](OpenContext& context) { return OpenMap(context, bound); };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::Map(const Fields& fields, OpPtr op, const MapOptions& options,
                     Where where) const {
  return internal::AddStage(
      internal::OpStageInfo("Map", op, fields, options, where), where, {*this},
      [&](internal::Node& node) {
        return internal::BuildMap(node, std::move(op), fields, options.into);
      });
}

Dataset Dataset::Map(const Fields& fields, DynamicFunction function,
                     const FunctionOptions& options, Where where) const {
  return Map(fields,
             internal::MakeFunctionOp(
                 internal::UserFunction::From(std::move(function)), options),
             {.into = options.into}, where);
}

}  // namespace shapeline
