// What Zip and Join have in common.
#pragma once

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

inline constexpr char kPartnersDropped[] = "partners of bad records dropped";

// How the records of the branches are paired.
enum class Pairing : uint8_t {
  kByPosition,    // Their keys must be equal too.
  kByKey,         // All take the pass of the first.
  kByChangedKey,  // As that, but the keys may differ.
};

// The spec rule: the fields of all inputs, side by side. Branches that follow
// from one stage share its lengths and draws only if they are known to pair
// each of its records with itself.
absl::Status PairSpecs(Node& node, Pairing pairing);

// Rejects the records in which branches that share an axis differ in its
// length. Build cannot know whether two records have one key, as "a.wav" and
// "a.mp3" do.
absl::StatusOr<Records> CheckSharedAxes(OpenContext& context, Records paired);

// A set of keys, which stand for their parts too.
class KeySet {
 public:
  void Add(const Key& key) { hashes_.insert(key.Hash()); }
  bool empty() const { return hashes_.empty(); }

  // Whether it has `key`, or the record that it is a part of.
  bool Covers(const Key& key) const;

 private:
  absl::flat_hash_set<uint64_t> hashes_;
};

// Gives each position of an order that is never drawn an id of its own, so that
// the order becomes the identity.
Records NumberByPosition(OpenContext& context, Records records);

}  // namespace shapeline::internal
