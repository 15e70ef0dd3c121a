#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/pipeline/internal/map/kernel_runner.h"

namespace shapeline::internal {

// One thread's Column::Locate for the outputs of an op. They are either parts
// of inputs that are in memory, or small and computed for the whole run.
class RunMapper {
 public:
  RunMapper(const BoundOp& op, absl::Span<const ColumnPtr> inputs);

  const Addresses* Locate(Scratch& scratch, absl::Span<const Visit> visits,
                          int output,
                          absl::FunctionRef<Random(const Visit&)> draws);

 private:
  const Addresses* LocatePart(Scratch& scratch, absl::Span<const Visit> visits,
                              int output, const Placement& placement);
  bool Compute(Scratch& scratch, absl::Span<const Visit> visits,
               absl::FunctionRef<Random(const Visit&)> draws);

  const BoundOp& op_;
  absl::Span<const ColumnPtr> inputs_;
  KernelRunner runner_;
  bool small_ = true;
  std::vector<std::optional<Placement>> placements_;
  std::vector<Addresses> outputs_;
  std::vector<Visit> computed_;  // Whose values the runner's results hold.
};

}  // namespace shapeline::internal
