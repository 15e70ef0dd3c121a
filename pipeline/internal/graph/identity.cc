#include "shapeline/pipeline/internal/graph/identity.h"

#include <set>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline::internal {

uint64_t StageId(const StageIdentity& identity,
                 const std::vector<uint64_t>& input_ids) {
  uint64_t id = HashOf(identity.name);
  for (const uint64_t input : input_ids) id = HashOf(id, input);
  return identity.version ? HashOf(id, *identity.version) : id;
}

absl::flat_hash_map<const Node*, StageHashes> HashStages(
    const std::vector<const Node*>& stages) {
  absl::flat_hash_map<const Node*, std::vector<const Node*>> twins;
  for (const Node* stage : stages) {
    for (const auto& [a, b] : stage->twin_maps) {
      twins[a].push_back(b);
      twins[b].push_back(a);
    }
  }
  absl::flat_hash_map<const Node*, StageHashes> hashes;
  for (const Node* stage : stages) {
    std::set<uint64_t> taken;
    for (const Node* twin : twins[stage]) {
      if (hashes.contains(twin)) taken.insert(hashes[twin].seed);
    }
    StageHashes own = {.seed = stage->id};
    for (int copy = 1; taken.contains(own.seed); ++copy) {
      own.seed = HashOf(stage->id, copy);
    }
    own.options = HashOf(own.seed, stage->identity.options);
    own.revisions = stage->identity.revision;
    for (const NodePtr& input : stage->inputs) {
      const StageHashes& before = hashes.at(input.get());
      own.options = HashOf(own.options, before.options);
      if (before.revisions != 0) {
        own.revisions = HashOf(own.revisions, before.revisions);
      }
    }
    own.options |= 1;
    hashes[stage] = own;
  }
  return hashes;
}

}  // namespace shapeline::internal
