#include "shapeline/pipeline/internal/plan/fixed_schedule.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "shapeline/pipeline/internal/plan/local_order.h"

namespace shapeline::internal {
namespace {

class FixedSchedule final : public Schedule {
 public:
  FixedSchedule(Scratch& scratch, OrderPtr order, uint64_t epoch, int64_t rows,
                Remainder remainder)
      : order_(std::move(order)),
        epoch_(epoch),
        records_(order_->Size(scratch, epoch)),
        rows_(rows),
        remainder_(remainder),
        windows_(order_->Windows(scratch, epoch)) {}

  Locality locality() const override {
    return LocalityOf(windows_.streams, windows_.positions, rows_);
  }

  int64_t size() const override {
    const bool short_last =
        records_ % rows_ != 0 && remainder_ != Remainder::kDrop;
    return records_ / rows_ + (short_last ? 1 : 0);
  }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    const int64_t first = batch * rows_;
    plan.visits.resize(std::min(rows_, records_ - first));
    for (int64_t row = 0; row < std::ssize(plan.visits); ++row) {
      plan.visits[row].id = first + row;
    }
    for (size_t row = 0; windows_.streams > 0 && row < plan.visits.size();
         ++row) {
      plan.windows.push_back(
          windows_.positions.Find(plan.visits[row].id).piece);
    }
    order_->AtEach(scratch, epoch_, absl::MakeSpan(plan.visits));
    if (remainder_ == Remainder::kFill) plan.rows = rows_;
  }

  Counts counts() const override {
    Counts counts;
    if (remainder_ == Remainder::kDrop) {
      counts.Add("records dropped from last batches", records_ % rows_);
    }
    return counts;
  }

 private:
  OrderPtr order_;
  uint64_t epoch_;
  int64_t records_;
  int64_t rows_;
  Remainder remainder_;
  OrderWindows windows_;
};

}  // namespace

Batching FixedBatching(std::string stage, OrderPtr order, int64_t size,
                       Remainder remainder) {
  return {.schedule =
              [order = std::move(order), size, remainder](Scratch& scratch,
                                                          uint64_t epoch) {
                return InterleaveStreams(std::make_shared<FixedSchedule>(
                    scratch, order, epoch, size, remainder));
              },
          .stage = std::move(stage)};
}

}  // namespace shapeline::internal
