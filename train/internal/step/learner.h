#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/internal/interface/trainer.h"
#include "shapeline/train/internal/backend/ranks.h"
#include "shapeline/train/internal/step/carried_state.h"
#include "shapeline/train/internal/step/skip_list.h"
#include "shapeline/train/internal/step/staging.h"
#include "shapeline/train/internal/step/step_plan.h"
#include "shapeline/train/internal/step/weight_table.h"
#include "shapeline/train/trainer.h"

namespace shapeline::nn::internal {

// A trainer's device memory, and all that it does with batches.
class Learner {
 public:
  // kAll adds the optimizer's state, and the state that training carries.
  enum class Contents : uint8_t { kWeights, kAll };

  // What dropout follows from. The optimizer needs the count too.
  struct Position {
    uint64_t seed = 0;
    int64_t updates = 0;
  };

  // Requires a graph that is trainable, and valid options.
  Learner(const Graph& graph, std::shared_ptr<Backend> backend,
          TrainerOptions options);

  // Call it before anything else.
  absl::Status Initialize();

  const Graph& graph() const { return graph_; }
  Position& position() { return position_; }
  Ranks& ranks() const { return Ranks::Of(options_.communicator); }

  // These are as in Trainer.
  absl::Status Check(const Loader& loader, bool training);
  absl::StatusOr<int64_t> PeakBytes(const Loader& loader, int64_t epoch);
  const std::vector<std::string>& skipped() const { return skips_.messages(); }
  absl::StatusOr<double> Step(const Batch& batch, const StepOptions& options);
  absl::StatusOr<Evaluation> Evaluate(BatchSource& source);
  absl::StatusOr<std::vector<Prediction>> Predict(const Batch& batch,
                                                  std::vector<int> nodes);

  // For StepOptions::next: the batch that the source will give next, if that is
  // of use and can be had without taking it.
  std::optional<Batch> Peek(const BatchSource& source) const;

  // For kAll, the ranks call it together.
  absl::StatusOr<TensorMap> Read(Contents contents);
  // For kWeights, all or nothing.
  absl::Status Write(TensorMap tensors, Contents contents);

 private:
  // One array in the layout of `table_`.
  struct Array {
    std::string prefix;  // Of its tensors' names.
    Floats data;
  };
  // Positions in `results_`. The first is summed over ranks with the gradient
  // that it follows, so that one rank's NaN reaches all.
  enum Result : uint8_t {
    kOwnScale,
    kOwnNorm,
    kSummedScale,
    kSummedNorm,
    kFirstSum
  };
  struct Measurement;
  struct Survey;

  absl::StatusOr<Survey> SurveyEpoch(
      const Computation& computation, const Loader& loader, int64_t epoch,
      shapeline::internal::PreviewLengths lengths);
  // Plans a step, and makes its state and its memory ready.
  absl::StatusOr<StepPlan> Prepare(const Computation& computation,
                                   const Batch& batch, CarriedState& state);
  // Queues all of a step, its update too, and only then waits for the device. A
  // loss or a gradient that is not finite changes nothing, and is an error.
  absl::StatusOr<Measurement> Measure(const Computation& computation,
                                      const Batch& batch,
                                      const StepOptions& options,
                                      CarriedState& state);
  // Gives the position of this rank's first row among those of all ranks.
  absl::StatusOr<int64_t> SumCounts(const Batch& batch, Measurement& measured);
  absl::Status ApplyGradient(double rate_scale);
  absl::Status ReadResults(Measurement& measured);
  absl::Status SumResults(bool training, Measurement& measured);
  // Under a limit the memory is better spent on steps.
  bool stages() const {
    return backend_->has_device_memory() && options_.memory_limit == 0;
  }
  absl::Status CheckShare(const Loader& loader) const;
  absl::Status CheckLanes(const Spec& spec) const;
  absl::Status CheckFinite(const Measurement& measured, const Feed& feed,
                           const BatchLayout& batch) const;
  int64_t ResultCount() const;
  void Upload(const std::vector<float>& values, Floats to);
  absl::Span<const Array> ArraysOf(Contents contents) const;

  const Graph graph_;
  const WeightTable table_;
  const TrainerOptions options_;
  const std::shared_ptr<Backend> backend_;
  const Computation training_;

  Buffer lasting_;  // IsReal the next three.
  Variable weights_;
  std::vector<Array> arrays_;  // The weights, then the optimizer's slots.
  Floats results_;      // A float for each Result, then each loss's sums.
  Buffer step_memory_;  // As large as the largest pass so far.
  Staging staging_;
  std::unique_ptr<DeviceAllReduce> device_all_reduce_;  // May be null.
  CarriedState training_state_;
  CarriedState evaluation_state_;
  CarriedState prediction_state_;

  Position position_;
  SkipList skips_;
  std::optional<LoaderState> last_checked_;  // For training.
};

}  // namespace shapeline::nn::internal
