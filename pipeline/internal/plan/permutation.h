#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "absl/types/span.h"
#include "shapeline/pipeline/internal/records/visit.h"
#include "shapeline/pipeline/random.h"

namespace shapeline::internal {

// Element `index` of the permutation of [0, size) that `key` selects, in
// constant memory. It is a Feistel network over the next power of two, applied
// until the result is in range (Black and Rogaway, "Ciphers with arbitrary
// finite domains", 2002). Requires 0 <= index < size.
int64_t Permute(int64_t index, int64_t size, uint64_t key);

// The same for the id of each visit, at a fraction of the time.
void PermuteIds(absl::Span<Visit> visits, int64_t size, uint64_t key);

// The Fisher-Yates shuffle. What std::shuffle gives differs between libraries.
template <typename T>
void Shuffle(std::span<T> items, Random& random) {
  for (int64_t left = std::ssize(items); left > 1; --left) {
    std::swap(items[left - 1], items[random.Below(left)]);
  }
}

}  // namespace shapeline::internal
