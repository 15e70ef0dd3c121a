// Best-fit decreasing (Johnson, 1973), over one random share of the records
// after another. Over all at once it would give the same rows in every epoch.
// Rows stay open from share to share, so little is lost by that.
#include "shapeline/pipeline/internal/plan/pack_schedule.h"

#include <algorithm>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/plan/local_order.h"
#include "shapeline/pipeline/internal/plan/permutation.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kFewestShares = 4;
constexpr int64_t kLargestShare = 1 << 15;
constexpr int64_t kNoItem = -1;

// A record, or a piece of one.
struct PackItem {
  int64_t position = 0;
  int32_t piece = 0;
  int32_t length = 0;
  int64_t next = kNoItem;  // In its row.
};

struct PackRow {
  int64_t first = kNoItem;
  int64_t items = 0;
};

class PackSchedule final : public Schedule {
 public:
  PackSchedule(const PackOptions& options, OrderPtr order,
               const Column& lengths, Scratch& scratch,
               const PlanRequest& request)
      : options_(options), order_(std::move(order)), request_(request) {
    OrderWindows windows = order_->Windows(scratch, request.epoch);
    streams_ = windows.streams;
    // Without windows all records are shuffled here, so their order is moot.
    visited_ = streams_ > 0 ? order_.get() : &order_->Unshuffled();
    if (streams_ == 0)
      windows.positions.Add(visited_->Size(scratch, request.epoch));
    items_.reserve(windows.positions.total());
    Random random(request.key);
    for (int64_t i = 0; i < windows.positions.pieces(); ++i) {
      const int64_t first = std::ssize(items_);
      AddItems(lengths, scratch,
               {windows.positions.start(i), windows.positions.start(i + 1)});
      Shuffle(std::span(items_).subspan(first), random);
      PackWindow(first);
      windows_.Add(std::ssize(rows_) - windows_.total());
    }
  }

  int64_t size() const override {
    return (std::ssize(rows_) + options_.rows - 1) / options_.rows;
  }

  Locality locality() const override {
    return LocalityOf(streams_, windows_, options_.rows);
  }

  Work WorkOf(int64_t batch) const override {
    Work work;
    for (int64_t row = 0; row < RowsIn(batch); ++row) {
      work.visits += Find(batch, row).first.items;
    }
    return work;
  }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    plan.rows = options_.rows;
    for (int64_t row = 0; row < RowsIn(batch); ++row) {
      const auto [found, window] = Find(batch, row);
      for (int64_t at = found.first; at != kNoItem; at = items_[at].next) {
        const PackItem& item = items_[at];
        plan.visits.push_back(
            visited_->At(scratch, request_.epoch, item.position));
        plan.segments.push_back(
            {row, item.piece * options_.length, item.length});
        if (streams_ > 0) plan.windows.push_back(window);
      }
    }
  }

 private:
  int64_t RowsIn(int64_t batch) const {
    return std::min(options_.rows, std::ssize(rows_) - batch * options_.rows);
  }

  // A row of a batch, and its window.
  std::pair<PackRow, int64_t> Find(int64_t batch, int64_t row) const {
    const auto [window, within] = windows_.Find(batch * options_.rows + row);
    return {
        rows_[windows_.start(window) + Permute(within, windows_.size(window),
                                               HashOf(request_.key, window))],
        window};
  }

  void AddItems(const Column& lengths, Scratch& scratch, Interval positions) {
    for (int64_t position = positions.begin; position < positions.end;
         ++position) {
      const auto extents = lengths.Extents(
          scratch, visited_->At(scratch, request_.epoch, position));
      // A record without extents is reported when it loads.
      int64_t left = extents.ok() ? (*extents)[0] : 0;
      int32_t piece = 0;
      do {
        items_.push_back(
            {position, piece++,
             static_cast<int32_t>(std::min(left, options_.length))});
        left -= options_.length;
      } while (left > 0 && options_.overlong == Overlong::kSplit);
    }
  }

  // Packs the items from `first` on into rows of their own.
  void PackWindow(int64_t first) {
    const int64_t count = std::ssize(items_) - first;
    const int64_t shares = std::max(
        1 + static_cast<int64_t>((kFewestShares - 1) * request_.randomness),
        count / kLargestShare);
    // The rows that have room, by how much.
    absl::btree_map<int64_t, std::vector<int64_t>> open;
    for (int64_t share = 0; share < shares; ++share) {
      const int64_t begin = first + count * share / shares;
      const int64_t end = first + count * (share + 1) / shares;
      // Equal lengths keep their random order.
      for (int64_t item = begin; item < end; ++item) items_[item].next = item;
      std::sort(items_.begin() + begin, items_.begin() + end,
                [](const PackItem& a, const PackItem& b) {
                  return std::tie(b.length, a.next) <
                         std::tie(a.length, b.next);
                });
      for (int64_t item = begin; item < end; ++item) Place(item, open);
    }
  }

  void Place(int64_t item,
             absl::btree_map<int64_t, std::vector<int64_t>>& open) {
    // Or a row could take any number of empty records.
    const int64_t size = std::max(items_[item].length, 1);
    int64_t room = options_.length;
    int64_t index = std::ssize(rows_);
    if (const auto best = open.lower_bound(size); best != open.end()) {
      room = best->first;
      index = best->second.back();
      best->second.pop_back();
      if (best->second.empty()) open.erase(best);
    } else {
      rows_.emplace_back();
    }
    PackRow& row = rows_[index];
    items_[item].next = std::exchange(row.first, item);
    if (++row.items != options_.max_segments && room > size) {
      open[room - size].push_back(index);
    }
  }

  PackOptions options_;
  OrderPtr order_;
  PlanRequest request_;
  const Order* visited_ = nullptr;  // Whose positions the items have.
  int64_t streams_ = 0;
  std::vector<PackItem> items_;
  std::vector<PackRow> rows_;
  Offsets windows_;  // Of rows.
};

}  // namespace

SchedulePtr SchedulePacks(const PackOptions& options, const OrderPtr& order,
                          const Column& lengths, Scratch& scratch,
                          const PlanRequest& request) {
  return std::make_shared<PackSchedule>(options, order, lengths, scratch,
                                        request);
}

}  // namespace shapeline::internal
