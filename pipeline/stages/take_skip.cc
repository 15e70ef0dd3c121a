#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline {
namespace internal {
namespace {

int64_t SizeWithin(int64_t size, Interval slice) {
  return std::max<int64_t>(std::min(size, slice.end) - slice.begin, 0);
}

class SlicedOrder final : public Order {
 public:
  SlicedOrder(OrderPtr input, Interval slice)
      : Order(input->variation() == Variation::kOrder ? Variation::kMembers
                                                      : input->variation()),
        input_(std::move(input)),
        slice_(slice) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return SizeWithin(input_->Size(scratch, pass), slice_);
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    return input_->At(scratch, pass, slice_.begin + position);
  }

 private:
  OrderPtr input_;
  Interval slice_;
};

class SlicedSchedule final : public Schedule {
 public:
  SlicedSchedule(SchedulePtr input, Interval slice)
      : input_(std::move(input)), slice_(slice) {}

  int64_t size() const override { return SizeWithin(input_->size(), slice_); }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    input_->Rows(scratch, slice_.begin + batch, plan);
    if (batch == 0) std::ranges::fill(plan.resets, 1);
  }

  Counts counts() const override { return input_->counts(); }

 private:
  SchedulePtr input_;
  Interval slice_;
};

Records OpenSlice(Records records, Interval slice, const std::string& label) {
  if (records.batching) {
    Batching& batching = *records.batching;
    batching.schedule = [slice, input = std::move(batching.schedule)](
                            Scratch& scratch, uint64_t epoch) {
      return std::make_shared<SlicedSchedule>(input(scratch, epoch), slice);
    };
    if (slice.end == 0) records.count = 0;
    if (slice.begin > 0) batching.stage = label;
    return records;
  }
  if (!records.order->identity()) {
    records.order = std::make_shared<SlicedOrder>(records.order, slice);
    return records;
  }
  // Later stages need not even look at the other records.
  Selection selection;
  selection.Add(slice.begin, std::min(slice.end, records.count));
  return Subset(std::move(records), std::move(selection));
}

Dataset AddSlice(const Dataset& input, StageInfo info, int64_t count,
                 Interval slice, const Where& where) {
  info.accepts_batches = true;
  return AddStage(info, where, {input}, [&](Node& node) {
    if (count < 0) return Invalid("the count cannot be negative");
    const bool drawn = node.lineage.drawn_order != 0;
    if (drawn && slice.begin > 0) {
      return Invalid(
          "each epoch has another order, so what Take gives in one epoch "
          "Skip would give in the next; use Split, or Skip before Shuffle");
    }
    node.lineage.sampled |= drawn;
    node.lineage.Reorder(node.identity.name);
    node.lineage.Select(node.identity.name);
    node.open = [slice](OpenContext& context) {
      return OpenSlice(context.input(), slice, context.node().label);
    };
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace internal

Dataset Dataset::Take(int64_t count, Where where) const {
  return internal::AddSlice(*this,
                            {internal::Cat("Take(", count, ')'),
                             {internal::stage_name::Of("Take", count)}},
                            count, {.end = count}, where);
}

Dataset Dataset::Skip(int64_t count, Where where) const {
  return internal::AddSlice(*this,
                            {internal::Cat("Skip(", count, ')'),
                             {internal::stage_name::Of("Skip", count)}},
                            count, {.begin = count}, where);
}

}  // namespace shapeline
