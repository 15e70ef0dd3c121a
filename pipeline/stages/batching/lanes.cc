#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/graph/batch_spec.h"
#include "shapeline/pipeline/stages/parts.h"

namespace shapeline {
namespace internal {
namespace {

// Deals the order's windows to the lanes, one unbroken run to each.
class LaneSchedule final : public Schedule {
 public:
  LaneSchedule(Scratch& scratch, const Records& windows, uint64_t epoch,
               const LanesOptions& options)
      : order_(windows.order),
        keys_(windows.keys),
        epoch_(epoch),
        lanes_(options.rows),
        whole_steps_(order_->Size(scratch, epoch) / lanes_),
        left_over_(order_->Size(scratch, epoch) % lanes_),
        longer_lanes_(options.keep_tails ? left_over_ : 0) {}

  int64_t size() const override {
    return whole_steps_ + (longer_lanes_ > 0 ? 1 : 0);
  }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    plan.rows = lanes_;
    for (int64_t lane = 0;
         lane < (batch < whole_steps_ ? lanes_ : longer_lanes_); ++lane) {
      const int64_t start = lane * whole_steps_ + std::min(lane, longer_lanes_);
      const Visit visit = order_->At(scratch, epoch_, start + batch);
      const Shape positions = keys_(visit.id).positions;
      plan.visits.push_back(visit);
      plan.resets.push_back(batch == 0 || positions[positions.rank() - 1] == 0);
    }
  }

  Counts counts() const override {
    Counts counts;
    counts.Add("windows dropped from the ends of lanes",
               left_over_ - longer_lanes_);
    return counts;
  }

 private:
  OrderPtr order_;
  Keys keys_;
  uint64_t epoch_;
  int64_t lanes_;
  int64_t whole_steps_;
  int64_t left_over_;
  int64_t longer_lanes_;
};

absl::Status BuildLanes(Node& node, const LanesOptions& options) {
  if (options.rows < 1 || options.length < 1) {
    return Invalid("`rows` and `length` must be positive");
  }
  SL_RETURN_IF_ERROR(
      AddCut(node, options.fields, options.length, options.keep_tails));
  AddRowAxis(node.spec, options.rows);
  node.spec.row_order = RowOrder::kContinuing;
  node.open = [options, cut = std::move(node.open)](
                  OpenContext& context) -> absl::StatusOr<Records> {
    SL_ASSIGN_OR_RETURN(Records windows, cut(context));
    windows.sources = std::max(windows.sources, options.rows);
    windows.batching = {
        .schedule =
            [windows, options](Scratch& scratch, uint64_t epoch) {
              return std::make_shared<LaneSchedule>(scratch, windows, epoch,
                                                    options);
            },
        .stage = context.node().label,
        .lanes = true};
    return windows;
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::Lanes(const LanesOptions& options, Where where) const {
  const std::vector<std::string>& names = options.fields.names();
  const std::string display = internal::Cat(
      "Lanes(", internal::Join(names, ", "), names.empty() ? "" : ": ",
      "rows=", options.rows, ", length=", options.length,
      options.keep_tails ? ", keep_tails)" : ")");
  return internal::AddStage({display, {internal::stage_name::Lanes(options)}},
                            where, {*this}, [&](internal::Node& node) {
                              return internal::BuildLanes(node, options);
                            });
}

}  // namespace shapeline
