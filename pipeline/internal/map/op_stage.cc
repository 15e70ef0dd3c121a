#include "shapeline/pipeline/internal/map/op_stage.h"

#include "shapeline/pipeline/internal/map/function_op.h"

namespace shapeline::internal {
namespace {

std::string DescribeOp(const Op& op) {
  const std::string version = op.traits().version;
  return version.empty() || version == "1"
             ? op.Describe()
             : Cat(op.Describe(), " version ", Quote(version));
}

StageIdentity IdentifyOp(std::string_view kind, const Op& op,
                         const Fields& fields, const Fields& into,
                         const Where& where) {
  const OpTraits traits = op.traits();
  return {.name = stage_name::Op(kind, op, fields, into),
          .options = traits.options,
          .revision = traits.revision,
          // Two functions may well both be at version "1".
          .cache_scope = IsFunctionOp(op)
                             ? Cat(where.file_name(), ':', where.line(), ':',
                                   where.column())
                             : traits.limits,
          .version = traits.version};
}

}  // namespace

StageInfo OpStageInfo(std::string_view kind, const OpPtr& op,
                      const Fields& fields, const MapOptions& options,
                      const Where& where) {
  const Fields& into = options.into;
  std::string described = op == nullptr ? "null" : "?";
  // For an op whose Describe throws. If its traits do, binding it fails.
  StageIdentity identity = {.name = stage_name::OfFields(kind, fields)};
  Guard([&] {
    if (op == nullptr) return absl::OkStatus();
    identity = IdentifyOp(kind, *op, fields, into, where);
    described = DescribeOp(*op);
    return absl::OkStatus();
  }).IgnoreError();
  return {Cat(kind, options.name.empty() ? "" : ' ' + Quote(options.name), '(',
              Join(fields.names(), ", "), into.names().empty() ? "" : " -> ",
              Join(into.names(), ", "), ": ", described, ')'),
          identity};
}

}  // namespace shapeline::internal
