// What tells a stage apart, for fingerprints, draws and the index. None of it
// is shown to people, and nothing that is shown may enter it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace shapeline::internal {

struct Node;

// As the members of OpTraits, for any stage.
struct StageIdentity {
  // From stage_names.h, or a literal that is never reworded.
  std::string name = {};
  std::string options = {};
  int revision = 0;
  // Tells apart cached measurements, and nothing else.
  std::string cache_scope = {};
  // Only for a stage that runs an op.
  std::optional<std::string> version = {};
};

// The hash of a stage's name, version and inputs: format version 1's graph
// fingerprint, the key of its index sections, and its usual seed.
uint64_t StageId(const StageIdentity& identity,
                 const std::vector<uint64_t>& input_ids);

// What depends on the whole graph that a stage is opened in.
struct StageHashes {
  // Of the stage's draws. It is its id, but for equal random Maps that were
  // added separately and meet in one record: only the first keeps its id.
  uint64_t seed = 0;
  // Of the options and seeds of the stage and all before it. Never 0.
  uint64_t options = 0;
  // Of their revisions; 0 if all are.
  uint64_t revisions = 0;
};

// `stages` are all of a graph's, inputs first.
absl::flat_hash_map<const Node*, StageHashes> HashStages(
    const std::vector<const Node*>& stages);

}  // namespace shapeline::internal
