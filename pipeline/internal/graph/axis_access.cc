#include "shapeline/pipeline/internal/graph/axis_access.h"

#include <atomic>

namespace shapeline::internal {

uint64_t AxisAccess::Identity(const Axis& axis) {
  return InScope(IdentityInScope(axis), axis.scope_);
}

void AxisAccess::Scope(Axis& axis, uint64_t scope) {
  if (axis.has_lengths()) axis.scope_ = HashOf(axis.scope_, scope);
}

uint64_t AxisAccess::IdentityInScope(const Axis& axis) {
  return HashOf(axis.variable_,
                axis.has_lengths() ? axis.multiple_ : axis.max_);
}

void AxisAccess::Renew(Axis& axis) {
  static std::atomic<uint64_t> last = 0;
  axis.variable_ = ++last;
  axis.multiple_ = 1;
  axis.scope_ = axis.parent_ = 0;
}

Axis AxisAccess::Times(const Axis& axis, int64_t multiple) {
  const AxisRule rule = {.multiply = multiple};
  Axis product = axis;
  product.min_ = rule(axis.min_);
  product.max_ = rule(axis.max_);
  product.parent_ = 0;
  if (axis.has_lengths()) product.multiple_ *= multiple;
  return product;
}

}  // namespace shapeline::internal
