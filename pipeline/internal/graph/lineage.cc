#include "shapeline/pipeline/internal/graph/lineage.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {

void Lineage::DrawOrder() { drawn_order = UniqueNumber(); }

void Lineage::Reorder(std::string_view how) {
  if (drawn_order != 0) drawn_order = HashOf(drawn_order, how);
}

void Lineage::Select(std::string_view how) {
  selections.push_back(how.empty() ? UniqueNumber() : HashOf(how));
}

void Lineage::AddRandomMaps(const std::string& field,
                            const std::vector<const Node*>& maps) {
  std::vector<const Node*> all;
  std::ranges::set_union(random_maps[field], maps, std::back_inserter(all));
  random_maps[field] = std::move(all);
}

void Separate(FieldSpec& field, Shared shared, uint64_t scope) {
  if (field.draw != 0) field.draw = HashOf(field.draw, scope);
  if (shared == Shared::kLengths) return;
  for (Axis& axis : field.axes) {
    if (shared == Shared::kNothing || AxisAccess::IsRandom(axis) ||
        AxisAccess::IsDeferred(axis)) {
      AxisAccess::Scope(axis, scope);
    }
  }
}

uint64_t UniqueNumber() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace shapeline::internal
