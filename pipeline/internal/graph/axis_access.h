#pragma once

#include <cstdint>
#include <map>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/axis.h"

namespace shapeline::internal {

// The planner's side of an Axis. Variables are numbered as they are made, so
// their numbers must never reach a result or a fingerprint.
struct AxisAccess {
  static uint64_t Variable(const Axis& axis) {
    return InScope(axis.variable_, axis.scope_);
  }
  static int64_t Multiple(const Axis& axis) { return axis.multiple_; }
  static bool IsRandom(const Axis& axis) { return axis.random_; }
  static bool IsDeferred(const Axis& axis) { return axis.deferred_; }
  static const AxisRule& Shortest(const Axis& axis) { return axis.shortest_; }
  static const AxisRule& Longest(const Axis& axis) { return axis.longest_; }

  // Equal for axes that are SameAs each other.
  static uint64_t Identity(const Axis& axis);

  // The same, among axes of one scope.
  static uint64_t IdentityInScope(const Axis& axis);

  // Makes the axis unlike all that are not given the same scope. Those that are
  // stay related as they were, also to what is derived from them later.
  static void Scope(Axis& axis, uint64_t scope);

  static bool DerivedFrom(const Axis& axis, const Axis& parent) {
    return axis.scope_ == parent.scope_ &&
           axis.parent_ == IdentityInScope(parent);
  }

  static void MarkRandom(Axis& axis) { axis.random_ = axis.has_lengths(); }
  static void MarkDeferred(Axis& axis) { axis.deferred_ = axis.has_lengths(); }

  // It stays the same variable.
  static void MarkUnpadded(Axis& axis) { axis.padded_ = false; }

  // Replaces the bounds, but for the extent of a padded axis.
  static void Bound(Axis& axis, int64_t min, int64_t max) {
    axis.min_ = min;
    if (!axis.padded_) axis.max_ = max;
  }

  // Gives the axis a variable that no other has.
  static void Renew(Axis& axis);

  // The same, but axes that were the same stay so: `renewed` holds the new
  // ones.
  static void Renew(Axis& axis, std::map<uint64_t, Axis>& renewed) {
    const auto [entry, first] = renewed.emplace(Identity(axis), axis);
    if (first) Renew(entry->second);
    axis = entry->second;
  }

  // `multiple` times the length of `axis`.
  static Axis Times(const Axis& axis, int64_t multiple);

 private:
  static uint64_t InScope(uint64_t id, uint64_t scope) {
    return scope == 0 ? id : HashOf(id, scope);
  }
};

}  // namespace shapeline::internal
