#include "shapeline/train/internal/step/step_plan.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"

namespace shapeline::nn::internal {
namespace {

// "5 steps", or "5 x 7 pixels".
std::string LengthText(const Extents& extents, int64_t row) {
  return extents.step_axes == 2 ? Cat(extents.lengths[row], " x ",
                                      extents.column_lengths[row], " pixels")
                                : Cat(extents.lengths[row], " steps");
}

class StepPlanner {
 public:
  StepPlanner(const Computation& computation, const Batch& batch,
              const Budget& budget)
      : computation_(computation),
        graph_(computation.graph),
        batch_(batch),
        budget_(budget) {}

  absl::StatusOr<StepPlan> Plan(absl::Span<const int64_t> left_out) {
    SL_ASSIGN_OR_RETURN(feed_, Feed::Of(graph_, computation_.order, batch_));
    for (const int64_t row : left_out) feed_.Drop(row);
    SL_ASSIGN_OR_RETURN(Pass whole, Pass::Plan(computation_, feed_));
    CheckMatches(whole);
    if (computation_.has_losses()) SL_RETURN_IF_ERROR(CheckLabels(whole));
    if (!Fits(whole)) SL_RETURN_IF_ERROR(CheckRowsFitAlone());
    if (!bad_records_.empty()) {
      SL_ASSIGN_OR_RETURN(whole, Pass::Plan(computation_, feed_));
    }

    StepPlan plan = {.whole = std::move(whole),
                     .bad_records = std::move(bad_records_)};
    if (Fits(plan.whole)) {
      plan.micro_batches = {plan.whole};
    } else {
      SL_ASSIGN_OR_RETURN(plan.micro_batches, Split());
    }
    for (const Pass& micro_batch : plan.micro_batches) {
      plan.size = std::max(plan.size, micro_batch.size());
    }
    return plan;
  }

 private:
  bool IsReal(int64_t row) const { return feed_.weights[row] > 0; }

  bool Fits(const Pass& pass) const {
    return pass.status().ok() && budget_.Allows(pass.size());
  }

  void Reject(std::string_view label, int64_t row, const std::string& reason) {
    if (keys_.empty()) keys_ = batch_.keys();
    bad_records_.push_back(BadRow(batch_, row, keys_[row], label, reason));
    feed_.Drop(row);
  }

  void CheckMatches(const Pass& pass) {
    for (const Match& match :
         graph_.Matches(computation_.order, computation_.has_losses())) {
      const Extents& a = pass.operand(match.a).extents;
      const Extents& b = pass.operand(match.b).extents;
      for (int64_t row = 0; row < feed_.rows(); ++row) {
        if (!IsReal(row) || (a.lengths[row] == b.lengths[row] &&
                             a.column_lengths[row] == b.column_lengths[row])) {
          continue;
        }
        Reject(match.label, row,
               Cat("has ", LengthText(a, row), " of ",
                   Quote(graph_.nodes[match.a].spec.name), " but ",
                   LengthText(b, row), " of ",
                   Quote(graph_.nodes[match.b].spec.name)));
      }
    }
  }

  absl::Status CheckLabels(const Pass& pass) {
    for (const Objective& objective : graph_.objectives) {
      if (!objective.loss->has_labels()) continue;
      const FieldSpec& spec = graph_.nodes[objective.target].spec;
      const Extents& frames = pass.operand(objective.output).extents;
      const Extents& labels = pass.operand(objective.target).extents;
      SL_ASSIGN_OR_RETURN(const TensorRef field, batch_.tensor(spec.name));
      const std::vector<int32_t> ids = ReadIds(field, 0, labels);
      for (int64_t row = 0; row < feed_.rows(); ++row) {
        if (!IsReal(row)) continue;
        const absl::Status fits = objective.loss->CheckLabels(
            spec,
            absl::MakeSpan(ids).subspan(labels.Offset(row),
                                        labels.lengths[row]),
            frames.lengths[row]);
        if (!fits.ok())
          Reject(objective.label, row, Cat("has ", fits.message()));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Pass> PlanRows(int64_t first, int64_t count) const {
    return Pass::Plan(computation_, feed_.Slice(graph_, first, count));
  }

  absl::Status CheckRowsFitAlone() {
    for (int64_t row = 0; row < feed_.rows(); ++row) {
      if (!IsReal(row)) continue;
      SL_ASSIGN_OR_RETURN(const Pass alone, PlanRows(row, 1));
      if (Fits(alone)) continue;
      if (IsTransient(alone.status())) return alone.status();
      if (!alone.status().ok()) {
        Reject("Trainer", row,
               Cat("cannot run on ", computation_.backend.name(), ": ",
                   alone.status().message()));
        continue;
      }
      Reject("Trainer", row,
             Cat("needs ", budget_.BytesWith(alone.size()),
                 " bytes even alone, but memory_limit (--memory-limit) is ",
                 budget_.limit_bytes));
    }
    return absl::OkStatus();
  }

  // Each micro-batch starts at a real row, and takes as many more as fit.
  absl::StatusOr<std::vector<Pass>> Split() const {
    std::vector<Pass> micro_batches;
    for (int64_t first = 0; first < feed_.rows();) {
      if (!IsReal(first)) {
        ++first;
        continue;
      }
      SL_ASSIGN_OR_RETURN(Pass best, PlanRows(first, 1));
      // It did fit alone, but the device may have filled up since.
      SL_RETURN_IF_ERROR(best.status());
      int64_t too_many = feed_.rows() - first + 1;
      while (best.feed().rows() + 1 < too_many) {
        const int64_t count = (best.feed().rows() + too_many) / 2;
        SL_ASSIGN_OR_RETURN(Pass tried, PlanRows(first, count));
        if (Fits(tried)) {
          best = std::move(tried);
        } else {
          too_many = count;
        }
      }
      first += best.feed().rows();
      micro_batches.push_back(std::move(best));
    }
    return micro_batches;
  }

  const Computation& computation_;
  const Graph& graph_;
  const Batch& batch_;
  const Budget& budget_;
  Feed feed_;
  std::vector<std::string> keys_;  // Made for the first bad record.
  std::vector<BadRecord> bad_records_;
};

}  // namespace

BadRecord BadRow(const Batch& batch, int64_t row, const std::string& key,
                 std::string_view label, const std::string& reason) {
  const std::string files = Join(batch.sources(row), ", ");
  std::string message =
      Cat(label, ": record ", Quote(key),
          files.empty() ? "" : Cat(" (", files, ")"), ' ', reason);
  // Without a loader's fingerprint, a key may be just a row's number.
  const uint64_t data = batch.state().data_fingerprint;
  const uint64_t id =
      shapeline::internal::HashOf(data, data != 0 ? key : message, files);
  return {id, std::move(message)};
}

absl::StatusOr<StepPlan> PlanStep(const Computation& computation,
                                  const Batch& batch, const Budget& budget,
                                  absl::Span<const int64_t> left_out) {
  return StepPlanner(computation, batch, budget).Plan(left_out);
}

std::vector<std::string> LabelFields(const Graph& graph) {
  std::vector<std::string> fields;
  for (const Objective& objective : graph.objectives) {
    if (!objective.loss->has_labels()) continue;
    fields.push_back(graph.nodes[objective.target].spec.name);
  }
  return fields;
}

}  // namespace shapeline::nn::internal
