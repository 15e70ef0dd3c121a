#include "shapeline/pipeline/stages/parts.h"

namespace shapeline {

Dataset Dataset::Unbatch(const UnbatchOptions& options, Where where) const {
  const std::string display = internal::Cat(
      "Unbatch(", internal::Join(options.fields.names(), ", "), ')');
  return internal::AddStage(
      {display, {internal::stage_name::OfFields("Unbatch", options.fields)}},
      where, {*this},
      [&](internal::Node& node) { return AddCut(node, options.fields); });
}

}  // namespace shapeline
