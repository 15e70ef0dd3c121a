#pragma once

#include <cstdint>
#include <map>

#include "shapeline/pipeline/axis.h"

namespace shapeline::internal {

// The planner's side of an Axis. Variables are numbered as they are made, so
// their numbers must never reach a result or a fingerprint.
struct AxisAccess {
  static uint64_t Variable(const Axis& axis) { return axis.variable_; }
  static int64_t Multiple(const Axis& axis) { return axis.multiple_; }
  static bool Drawn(const Axis& axis) { return axis.drawn_; }
  static bool Late(const Axis& axis) { return axis.late_; }
  static const AxisRule& Shortest(const Axis& axis) { return axis.shortest_; }
  static const AxisRule& Longest(const Axis& axis) { return axis.longest_; }

  // Equal for axes that are SameAs each other.
  static uint64_t Identity(const Axis& axis);

  static bool DerivedFrom(const Axis& axis, const Axis& parent) {
    return axis.parent_ == Identity(parent);
  }

  static void MarkDrawn(Axis& axis) { axis.drawn_ = axis.has_lengths(); }
  static void MarkLate(Axis& axis) { axis.late_ = axis.has_lengths(); }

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
};

}  // namespace shapeline::internal
