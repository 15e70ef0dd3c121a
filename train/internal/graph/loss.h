#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/errors.h"            // IWYU pragma: export
#include "shapeline/train/internal/graph/value_spec.h"  // IWYU pragma: export

namespace shapeline::nn::internal {

// A loss and its metrics have no more sums than this.
inline constexpr int64_t kSumsPerLoss = 3;

// What the sums are divided by.
struct LossCounts {
  int64_t loss = 0;
  int64_t metrics = 0;
};

// One loss's part of a step.
struct LossCall {
  Backend& backend;
  const Operand& output;
  const Operand& target;
  const FieldSpec& target_spec;
  LossResults results;
  Workspace space;
  // Adds to the first metric's sum. It is null in training, which must not wait
  // for the device.
  double* host_metric;
};

// Compares an output with a target. It is immutable. Errors need only give the
// cause.
class Loss {
 public:
  virtual ~Loss() = default;

  virtual std::string Describe() const = 0;

  // What else it measures.
  virtual std::vector<std::string> Metrics() const = 0;

  virtual absl::Status Check(const FieldSpec& output,
                             const FieldSpec& target) const = 0;

  // Whether output and target must match position by position, which the graph
  // and the planner then see to. If not, the target is a sequence of ids, and
  // each row must pass CheckLabels.
  virtual bool pointwise() const { return true; }
  virtual absl::Status CheckLabels(const FieldSpec& /*target*/,
                                   absl::Span<const int32_t> /*labels*/,
                                   int64_t /*frames*/) const {
    return absl::OkStatus();
  }

  virtual LossCounts Count(const Extents& output, const Extents& target,
                           int64_t real_rows) const = 0;

  virtual WorkspaceSize WorkspaceFor(Backend& /*backend*/,
                                     const Extents& /*output*/,
                                     const Extents& /*target*/) const {
    return {};
  }

  virtual absl::Status Run(const LossCall& call) const = 0;
};

// Ok if the target is ids that the logits can tell apart.
absl::Status ExpectClasses(const FieldSpec& logits, const FieldSpec& ids);

}  // namespace shapeline::nn::internal
