#include "shapeline/pipeline/axis.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline {

using internal::AxisAccess;

int64_t AxisRule::operator()(int64_t length) const {
  if (length == 0 || length == kUnbounded) return length;
  int64_t scaled = 0;
  if (__builtin_mul_overflow(length, multiply, &scaled) ||
      __builtin_add_overflow(scaled, add, &scaled)) {
    return kUnbounded;
  }
  // Division rounds towards zero, so a negative sum must not reach it.
  return std::max(at_least, std::max<int64_t>(scaled, 0) / divide);
}

Axis Axis::Variable(std::string name, int64_t min, int64_t max) {
  Axis axis(max);
  axis.name_ = std::move(name);
  axis.min_ = min;
  AxisAccess::Renew(axis);
  return axis;
}

Axis Axis::Padded(std::string name, int64_t extent) {
  Axis axis = Variable(std::move(name), 0, extent);
  axis.padded_ = true;
  return axis;
}

Axis Axis::Derive(std::string name, const AxisRule& rule) const {
  if (!has_lengths()) return rule(max_);
  if (rule == AxisRule{}) return *this;
  Axis axis = DeriveRandom(std::move(name), rule, rule);
  axis.random_ = random_;
  axis.variable_ = internal::HashOf(axis.parent_, rule.multiply, rule.add,
                                    rule.divide, rule.at_least);
  axis.padded_ = padded_;
  return axis;
}

Axis Axis::DeriveRandom(std::string name, const AxisRule& shortest,
                        const AxisRule& longest) const {
  Axis axis = Variable(std::move(name), shortest(min_), longest(max_));
  axis.random_ = true;
  axis.deferred_ = deferred_;
  axis.scope_ = scope_;
  axis.parent_ = AxisAccess::IdentityInScope(*this);
  axis.shortest_ = shortest;
  axis.longest_ = longest;
  return axis;
}

bool Axis::SameAs(const Axis& other) const {
  return AxisAccess::Identity(*this) == AxisAccess::Identity(other);
}

std::ostream& operator<<(std::ostream& out, const Axis& axis) {
  if (axis.fixed()) return out << axis.max_;
  if (axis.multiple_ != 1) out << axis.multiple_ << '*';
  out << axis.name_;
  if (axis.max_ != kUnbounded) out << "<=" << axis.max_;
  return out;
}

}  // namespace shapeline
