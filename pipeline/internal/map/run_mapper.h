#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "shapeline/pipeline/internal/map/mapping.h"

namespace shapeline::internal {

// One thread's Column::Locate for the outputs of an op. They are either parts
// of inputs that are in memory, or small and computed for the whole run.
class RunMapper {
 public:
  explicit RunMapper(const Mapping& mapping);

  const Addresses* Locate(Scratch& scratch, absl::Span<const Visit> visits,
                          int output);

 private:
  const Addresses* LocatePart(Scratch& scratch, absl::Span<const Visit> visits,
                              int output, const Placement& placement);
  bool Compute(Scratch& scratch, absl::Span<const Visit> visits);

  const Mapping& mapping_;
  const BoundOp& op_;
  absl::Span<const ColumnPtr> inputs_;
  OpCaller caller_;
  bool small_ = true;
  std::vector<std::optional<Placement>> placements_;
  std::vector<Addresses> outputs_;
  bool has_results_ = false;
  std::vector<Visit> computed_;  // Whose values the caller's results hold.
};

}  // namespace shapeline::internal
