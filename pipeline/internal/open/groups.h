// The group of each record, such as its speaker or its class.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

struct Groups {
  std::vector<std::string> names;  // In the order of their first records.
  std::vector<int64_t> of_record;  // By id, an index into those.
};

// Where groups come from: a field's values, or else a function of the keys.
struct GroupSource {
  // The spec rule, which wants exactly one of the two.
  static absl::StatusOr<GroupSource> Bind(const Spec& spec,
                                          const std::string& field,
                                          KeyFunction function);

  // Reads the groups of the stage's input. That loses the records whose field
  // fails to load, and its fingerprint comes to cover the groups.
  absl::StatusOr<Groups> Read(OpenContext& context) const;

  int field = -1;
  KeyFunction function = {};
};

}  // namespace shapeline::internal
