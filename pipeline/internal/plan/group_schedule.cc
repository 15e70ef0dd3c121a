// Each group is cut into runs of K records, and the runs fill a table with a
// line for each batch and P columns. They fill it a column at a time, so a
// group is in at most two (McNaughton's wrap-around rule, 1959), and keeping it
// from meeting itself takes no search.
#include "shapeline/pipeline/internal/plan/group_schedule.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/plan/permutation.h"

namespace shapeline::internal {
namespace {

class GroupSchedule final : public Schedule {
 public:
  GroupSchedule(const GroupOptions& options, const Groups& groups,
                OrderPtr order, Scratch& scratch, uint64_t key, uint64_t epoch)
      : order_(std::move(order)),
        epoch_(epoch),
        run_(options.rows_per_group),
        rows_(options.groups * run_),
        members_(groups.names.size()) {
    const Order& visited = order_->Unshuffled();
    const int64_t records = visited.Size(scratch, epoch);
    for (int64_t position = 0; position < records; ++position) {
      members_[groups.of_record[visited.At(scratch, epoch, position).id]]
          .push_back(position);
    }
    std::erase_if(members_, [](const auto& group) { return group.empty(); });
    if (members_.empty()) return;
    Random random(key);
    Shuffle(std::span(members_), random);
    for (std::vector<int64_t>& group : members_)
      Shuffle(std::span(group), random);
    columns_ = std::min(options.groups, std::ssize(members_));
    Deal(CountRuns(), random);
    repeated_ = batches_ * columns_ * run_ - records;
  }

  int64_t size() const override { return batches_; }

  Counts counts() const override {
    Counts counts;
    counts.Add("records repeated to fill groups", repeated_);
    return counts;
  }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    plan.rows = rows_;
    for (int64_t column = 0; column < columns_; ++column) {
      const auto [group, run] = table_[column * batches_ + batch];
      const std::vector<int64_t>& members = members_[group];
      for (int64_t i = run * run_; i < (run + 1) * run_; ++i) {
        Visit& visit = plan.visits.emplace_back(order_->Unshuffled().At(
            scratch, epoch_, members[i % std::ssize(members)]));
        if (const int64_t round = i / std::ssize(members); round > 0) {
          visit.salt = HashOf(visit.salt, round);
        }
      }
    }
  }

 private:
  struct Cell {
    int64_t group = -1;
    int64_t run = 0;
  };

  // Sets the fewest batches that hold every record, and gives each group's
  // runs.
  std::vector<int64_t> CountRuns() {
    std::vector<int64_t> runs;
    runs.reserve(members_.size());
    for (const std::vector<int64_t>& group : members_) {
      runs.push_back((std::ssize(group) + run_ - 1) / run_);
    }
    int64_t total = std::reduce(runs.begin(), runs.end());
    batches_ =
        std::max((total + columns_ - 1) / columns_, std::ranges::max(runs));
    for (size_t i = 0; total < batches_ * columns_; i = (i + 1) % runs.size()) {
      if (runs[i] == batches_) continue;
      ++runs[i];
      ++total;
    }
    return runs;
  }

  void Deal(const std::vector<int64_t>& runs, Random& random) {
    table_.resize(columns_ * batches_);
    std::vector<int64_t> lines(batches_);
    std::iota(lines.begin(), lines.end(), 0);
    Cell next = {.group = 0};
    for (int64_t column = 0; column < columns_; ++column) {
      Shuffle(std::span(lines), random);
      // A group that goes on from the last column takes lines that it lacks.
      for (int64_t i = 0, free = 0; next.run > 0 && i < batches_; ++i) {
        if (table_[(column - 1) * batches_ + lines[i]].group != next.group)
          std::swap(lines[i], lines[free++]);
      }
      for (const int64_t line : lines) {
        table_[column * batches_ + line] = next;
        if (++next.run == runs[next.group]) next = {.group = next.group + 1};
      }
    }
  }

  OrderPtr order_;
  uint64_t epoch_;
  int64_t run_;
  int64_t rows_;
  std::vector<std::vector<int64_t>> members_;  // Positions, for each group.
  int64_t columns_ = 0;
  int64_t batches_ = 0;
  int64_t repeated_ = 0;
  std::vector<Cell> table_;  // Column by column.
};

}  // namespace

SchedulePtr ScheduleGroups(const GroupOptions& options, const Groups& groups,
                           const OrderPtr& order, Scratch& scratch,
                           uint64_t stage_seed, uint64_t epoch) {
  return std::make_shared<GroupSchedule>(
      options, groups, order, scratch,
      HashOf(scratch.seed(), stage_seed, epoch), epoch);
}

}  // namespace shapeline::internal
