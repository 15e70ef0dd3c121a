#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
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

// A number for the loss, and then one for each of its metrics.
using LossSums = std::array<double, kSumsPerLoss>;

// What a loss knows on the host of some rows, before the model has run.
struct LossTargets {
  const Extents& output;
  const Extents& target;
  const FieldSpec& target_spec;
  absl::Span<const int32_t> ids;        // The target's, if it has ids.
  absl::Span<const float> row_weights;  // 0 for filler.
  LossMask mask;
  // If so, the metrics that the host computes need no counts.
  bool training = false;

  // The mask's sums over the real rows, and over the output's real numbers.
  double CountRows() const;
  double CountNumbers() const;
};

// One loss's part of a step.
struct LossCall {
  Backend& backend;
  const Operand& output;
  const Operand& target;
  const FieldSpec& output_spec;
  const FieldSpec& target_spec;
  absl::Span<const float> row_weights;
  LossResults results;
  Workspace space;
  // For metrics that the host computes, which add to those of the device. It is
  // null in training, which must not wait for the device.
  LossSums* host_sums;
};

// The values that a record may hold in some field.
struct AllowedValues {
  double min = 0;
  double max = std::numeric_limits<double>::infinity();
  std::optional<double> exception = {};
  // It reads on from "has -1 in "label" at [3], ".
  std::string rule = {};

  bool Contains(double value) const {
    return (value >= min && value <= max) || value == exception;
  }
};

// Compares an output with a target. It is immutable. Errors need only give the
// cause.
class Loss {
 public:
  virtual ~Loss() = default;

  virtual std::string Describe() const = 0;

  // What else it measures.
  virtual std::vector<std::string> Metrics(const FieldSpec& target) const = 0;

  virtual absl::Status Check(const FieldSpec& output,
                             const FieldSpec& target) const = 0;

  // What the spec of a target does not show, and each record is held to.
  virtual std::optional<AllowedValues> AllowedTargets(
      const FieldSpec& /*output*/, const FieldSpec& /*target*/) const {
    return std::nullopt;
  }

  // What it is a mean over, and so the finest that a mask can be.
  enum class Terms : uint8_t { kRows, kPositions, kNumbers };
  virtual Terms terms() const = 0;

  // Whether output and target must match position by position, which the graph
  // and the planner then see to.
  bool pointwise() const { return terms() != Terms::kRows; }

  // How many step axes a mask has, if the loss can take it.
  absl::StatusOr<int> MaskStepAxes(const FieldSpec& output,
                                   const FieldSpec& mask) const;

  // Whether the target is a sequence of ids whose rows must pass CheckLabels.
  virtual bool has_labels() const { return false; }
  virtual absl::Status CheckLabels(const FieldSpec& /*target*/,
                                   absl::Span<const int32_t> /*labels*/,
                                   int64_t /*frames*/) const {
    return absl::OkStatus();
  }

  // What each sum is divided by.
  virtual LossSums Count(const LossTargets& targets) const = 0;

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
