#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "absl/types/span.h"
#include "shapeline/pipeline/axis.h"

namespace shapeline::internal {

// One occurrence of a record. Each epoch, and each repetition within it, is
// another pass, with other orders and draws.
struct Visit {
  int64_t id = 0;
  uint64_t pass = 0;
  uint64_t salt = 0;  // Tells apart the draws of visits within a pass.

  bool operator==(const Visit&) const = default;
};

inline bool SameVisits(absl::Span<const Visit> a, absl::Span<const Visit> b) {
  static_assert(std::has_unique_object_representations_v<Visit>);
  return a.size() == b.size() &&
         (a.empty() ||
          std::memcmp(a.data(), b.data(), a.size() * sizeof(Visit)) == 0);
}

// A run of ids, or a part of a record's first axis.
struct Interval {
  int64_t begin = 0;
  int64_t end = kUnbounded;
};

}  // namespace shapeline::internal
