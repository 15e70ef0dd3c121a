#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "shapeline/pipeline/internal/records/visit.h"
#include "shapeline/pipeline/random.h"
#include "shapeline/pipeline/shape.h"

namespace shapeline::internal {

// A record's name. It borrows from its source.
struct Key {
  std::string_view name = {};
  int64_t index = -1;    // Stands for the name, in decimal, unless negative.
  Shape positions = {};  // Within the named record, such as the frame.
  std::string_view prefix = {};  // Of the name, where many records share one.

  std::string Name() const;
  std::string ToString() const;

  // Of the name and the first `depth` positions.
  uint64_t Hash(int depth) const;
  uint64_t Hash() const { return Hash(positions.rank()); }
};

// Gives the key of the record with an id.
using Keys = std::function<Key(int64_t id)>;

inline Key IndexKey(int64_t id) { return {.index = id}; }

// What a stage draws for one visit of a record, in a dataset or a stream. It is
// part of the loader state's format.
inline Random DrawsFor(uint64_t seed, uint64_t stage_seed, const Key& key,
                       const Visit& visit) {
  return Random(seed, {stage_seed, key.Hash(), visit.pass, visit.salt});
}

}  // namespace shapeline::internal
