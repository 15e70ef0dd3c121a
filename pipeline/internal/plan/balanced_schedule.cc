#include "shapeline/pipeline/internal/plan/balanced_schedule.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/padding_spec.h"
#include "shapeline/pipeline/internal/plan/permutation.h"

namespace shapeline::internal {
namespace {

class BalancedSchedule final : public Schedule {
 public:
  BalancedSchedule(SchedulePtr input, int64_t ranks, uint64_t key)
      : input_(std::move(input)),
        locality_(input_->locality()),
        streams_(std::max<int64_t>(locality_.streams, 1)),
        block_(ranks / std::gcd(ranks, streams_)),
        order_(input_->size()) {
    // The turns of each stream that are sorted together.
    const int64_t turns = RoundUp(
        (locality_.streams > 0 ? locality_.span / streams_ : size()) + 1,
        std::min(block_, size() + 1));
    for (int64_t first = 0; first < size(); first += turns * streams_) {
      const int64_t end = std::min(first + turns * streams_, size());
      for (int64_t start = first; start < std::min(first + streams_, end);
           ++start) {
        // All streams shuffle their blocks alike, so that their turns match.
        SortStream({start, end}, (end - first) / streams_ / block_,
                   HashOf(key, first));
      }
    }
    if (locality_.streams > 0) locality_.span += 2 * turns * streams_;
  }

  int64_t size() const override { return std::ssize(order_); }
  Locality locality() const override { return locality_; }
  Counts counts() const override { return input_->counts(); }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    input_->Rows(scratch, order_[batch], plan);
  }

 private:
  // Of one stream's batches, the cheapest fill no block, and come last.
  void SortStream(Interval batches, int64_t blocks, uint64_t key) {
    std::vector<std::pair<double, int64_t>> sorted;
    for (int64_t batch = batches.begin; batch < batches.end;
         batch += streams_) {
      sorted.emplace_back(-input_->WorkOf(batch).cost, batch);
    }
    std::ranges::sort(sorted);
    for (int64_t turn = 0; turn < std::ssize(sorted); ++turn) {
      const int64_t block = turn / block_;
      const int64_t place =
          block < blocks
              ? Permute(block, blocks, key) * block_ +
                    Permute(turn % block_, block_, HashOf(key, block))
              : turn;
      order_[batches.begin + turn * streams_] = sorted[place].second;
    }
  }

  SchedulePtr input_;
  Locality locality_;
  int64_t streams_;
  int64_t block_;  // The batches that each stream gives to a block.
  std::vector<int64_t> order_;
};

}  // namespace

SchedulePtr Balance(SchedulePtr input, int64_t ranks, uint64_t key) {
  return std::make_shared<BalancedSchedule>(std::move(input), ranks, key);
}

}  // namespace shapeline::internal
