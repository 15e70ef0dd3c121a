#include "shapeline/pipeline/internal/plan/steps.h"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/plan/balanced_schedule.h"
#include "shapeline/pipeline/internal/plan/local_order.h"

namespace shapeline::internal {
namespace {

template <typename T>
void KeepRange(std::vector<T>& all, int64_t begin, int64_t end) {
  if (all.empty()) return;
  all.resize(end);
  all.erase(all.begin(), all.begin() + begin);
}

// Splits batches at even intervals, until there are `size` or none can be.
class SplitSchedule final : public Schedule {
 public:
  SplitSchedule(SchedulePtr whole, int64_t size) : whole_(std::move(whole)) {
    std::vector<int64_t> pieces(whole_->size(), 1);
    for (int64_t missing = size - whole_->size(); missing > 0;) {
      std::vector<int64_t> divisible;
      for (int64_t batch = 0; batch < whole_->size(); ++batch) {
        if (whole_->WorkOf(batch).visits > pieces[batch])
          divisible.push_back(batch);
      }
      const int64_t splits = std::min(missing, std::ssize(divisible));
      if (splits == 0) break;
      for (int64_t i = 0; i < splits; ++i) {
        ++pieces[divisible[static_cast<int64_t>(
            absl::int128(i) * std::ssize(divisible) / splits)]];
      }
      missing -= splits;
    }
    for (const int64_t count : pieces) pieces_.Add(count);
  }

  int64_t size() const override { return pieces_.total(); }
  Counts counts() const override {
    Counts counts = whole_->counts();
    counts.Add("batches added by splitting", size() - whole_->size());
    return counts;
  }

  Locality locality() const override {
    Locality locality = whole_->locality();
    if (locality.streams > 0)
      locality.span = (locality.span + 1) * size() / whole_->size() + 1;
    return locality;
  }

  Work WorkOf(int64_t batch) const override {
    const int64_t whole = pieces_.Find(batch).piece;
    const Work work = whole_->WorkOf(whole);
    return {work.visits / pieces_.size(whole),
            work.cost / static_cast<double>(pieces_.size(whole))};
  }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    const auto [whole, piece] = pieces_.Find(batch);
    whole_->Rows(scratch, whole, plan);
    const int64_t begin = std::ssize(plan.visits) * piece / pieces_.size(whole);
    const int64_t end =
        std::ssize(plan.visits) * (piece + 1) / pieces_.size(whole);
    KeepRange(plan.visits, begin, end);
    KeepRange(plan.windows, begin, end);
    KeepRange(plan.segments, begin, end);
    const int64_t first_row = plan.packed ? plan.segments.front().row : 0;
    for (SegmentPlan& segment : plan.segments) segment.row -= first_row;
  }

 private:
  SchedulePtr whole_;
  Offsets pieces_;
};

// A number of batches that no epoch should need more than: the most that some
// trial epochs have, plus a margin. It must not depend on the loader's seed,
// which Resume replaces.
int64_t ChooseBatches(const Planner& planner, const Records& records,
                      uint64_t stage_seed) {
  // Larger epochs vary less.
  const int64_t trials = std::clamp<int64_t>(
      2'000'000 / std::max<int64_t>(records.count, 1), 2, 32);
  int64_t fewest = kUnbounded;
  int64_t most = 0;
  int64_t visits = 0;
  for (int64_t trial = 0; trial < trials; ++trial) {
    Scratch scratch(Purpose::kPlan, std::make_shared<EpochContext>(0));
    const auto epoch = static_cast<uint64_t>(trial);
    const int64_t size =
        planner(scratch, {epoch, HashOf(stage_seed, epoch)})->size();
    fewest = std::min(fewest, size);
    most = std::max(most, size);
    visits = records.order->Size(scratch, epoch);
  }
  const int64_t margin = (most - fewest) + most / 100 + 1;
  // Any more might not be reached by splitting.
  return std::max(most, std::min(most + margin, visits));
}

SchedulePtr PlanExactly(const Planner& planner, Scratch& scratch,
                        PlanRequest request, int64_t batches) {
  constexpr int kAttempts = 16;
  for (int left = kAttempts - 1; left >= 0; --left) {
    request.randomness = static_cast<double>(left) / (kAttempts - 1);
    auto plan =
        std::make_shared<SplitSchedule>(planner(scratch, request), batches);
    if (plan->size() == batches) return plan;
    request.key = HashOf(request.key);
  }
  throw std::runtime_error(
      Cat("epoch ", request.epoch, " does not fit the ", batches,
          " batches that `constant_steps` chose, since the lengths of its "
          "records are unlike those of other epochs; make epochs longer"));
}

}  // namespace

absl::StatusOr<decltype(Batching::schedule)> ScheduleSteps(
    Planner planner, const Records& records, uint64_t stage_seed,
    const StepOptions& options) {
  if (options.constant && records.order->variation() == Variation::kSize) {
    return Invalid(
        "the number of records differs between epochs, so `constant_steps` "
        "cannot be kept; Take a number that every epoch has");
  }
  const int64_t batches =
      options.constant ? ChooseBatches(planner, records, stage_seed) : 0;
  return [planner = std::move(planner), stage_seed, batches,
          ranks = options.balanced_ranks](Scratch& scratch, uint64_t epoch) {
    const PlanRequest request = {epoch,
                                 HashOf(scratch.seed(), stage_seed, epoch)};
    const SchedulePtr steps = InterleaveStreams(
        batches > 0 ? PlanExactly(planner, scratch, request, batches)
                    : planner(scratch, request));
    return ranks > 1 ? Balance(steps, ranks, HashOf(request.key, ranks))
                     : steps;
  };
}

}  // namespace shapeline::internal
