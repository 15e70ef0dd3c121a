#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

struct Node;

// What Build knows of a dataset beyond its spec. Its numbers only compare
// branches, and never reach a result or a fingerprint.
struct Lineage {
  // Equal for datasets whose records are drawn in one order; 0 if none is
  // drawn.
  uint64_t drawn_order = 0;
  // Whether epochs differ in which records they hold.
  bool sampled = false;
  // Whether it depends on a user's code that has no version.
  bool unversioned = false;

  // One number for each stage that has left out records. A branch whose numbers
  // begin with another's has no record that the other lacks.
  std::vector<uint64_t> selections;
  // Whether two different records may have one key.
  bool keys_may_repeat = false;
  // Equal for branches that read their sources in the same passes, and so with
  // the same draws; 0 where the pass is the epoch.
  uint64_t passes = 0;

  // For each field, the random Maps that its values depend on, by address.
  std::map<std::string, std::vector<const Node*>> random_maps;

  // For a stage that makes the order unlike any other.
  void DrawOrder();
  // For a stage that changes the order in a way that `how` tells.
  void Reorder(std::string_view how);

  // For a stage that leaves out records: in a way that `how` tells, or else by
  // a user's function.
  void Select(std::string_view how = {});

  // Makes `field` depend on these random Maps too.
  void AddRandomMaps(const std::string& field,
                     const std::vector<const Node*>& maps);
};

// What two copies of a field have in common.
enum class Shared : uint8_t {
  kNothing,  // They are of different records.
  kRecord,   // They are of one record, with other draws.
  kLengths,  // Open checks their lengths, but cannot check their draws.
};

// Withdraws the spec's claims that this field's lengths and draws equal those
// of other fields, but for fields that are given the same `scope`.
void Separate(FieldSpec& field, Shared shared, uint64_t scope);

// A number that no other call gives.
uint64_t UniqueNumber();

}  // namespace shapeline::internal
