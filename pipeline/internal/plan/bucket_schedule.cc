#include "shapeline/pipeline/internal/plan/bucket_schedule.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <iterator>
#include <span>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/plan/permutation.h"
#include "shapeline/pipeline/internal/plan/sort_by_rank.h"

namespace shapeline::internal {
namespace {

// How far, in batches, a record may stray from its place in the sorted order.
// Sorting alone would pad least, but give the same batches in every epoch.
constexpr double kStray = 0.75;

using Lengths = BucketLengths;

struct Item {
  double rank = 0;
  int64_t position = 0;
  int64_t length = 0;  // Along the first axis.

  bool operator<(const Item& other) const {
    return std::tie(rank, position) < std::tie(other.rank, other.position);
  }
};

struct Group {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t rows = 0;               // With filler.
  Lengths forced = {kAny, kAny};  // For each axis.
  double cost = 0;
};

class BucketSchedule final : public Schedule {
 public:
  BucketSchedule(Bucketing bucketing, const Records& records, Scratch& scratch,
                 const PlanRequest& request)
      : bucketing_(std::move(bucketing)),
        order_(records.order),
        epoch_(request.epoch),
        key_(request.key),
        stray_(kStray * request.randomness) {
    OrderWindows windows = order_->Windows(scratch, epoch_);
    streams_ = windows.streams;
    // Without windows all records are sorted together, so their order is moot.
    visited_ = streams_ > 0 ? order_.get() : &order_->Unshuffled();
    if (streams_ == 0) windows.positions.Add(visited_->Size(scratch, epoch_));
    positions_.reserve(windows.positions.total());
    for (int64_t i = 0; i < windows.positions.pieces(); ++i) {
      PackWindow(ReadLengths(
          records, scratch,
          {windows.positions.start(i), windows.positions.start(i + 1)}));
      batches_.Add(size() - batches_.total());
      most_batches_ = std::max(most_batches_, batches_.size(i));
    }
    second_lengths_ = std::vector<int64_t>();
  }

  Locality locality() const override {
    return {streams_, streams_ > 0 ? most_batches_ - 1 : 0};
  }

  int64_t size() const override { return std::ssize(groups_); }

  Work WorkOf(int64_t batch) const override {
    const Group& group = GroupOf(batch);
    return {group.end - group.begin, group.cost};
  }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    const Group& group = GroupOf(batch);
    for (int64_t i = group.begin; i < group.end; ++i) {
      plan.visits.push_back(visited_->At(scratch, epoch_, positions_[i]));
    }
    if (streams_ > 0) {
      plan.windows.assign(plan.visits.size(), batches_.Find(batch).piece);
    }
    plan.rows = group.rows;
    for (size_t i = 0; i < bucketing_.axes.size(); ++i) {
      const BucketAxis& axis = bucketing_.axes[i];
      if (group.forced[i] != kAny && axis.variable != 0) {
        plan.forced.push_back({axis.variable, group.forced[i] / axis.multiple});
      }
    }
  }

 private:
  const Group& GroupOf(int64_t batch) const {
    const auto [window, within] = batches_.Find(batch);
    return groups_[batches_.start(window) +
                   Permute(within, batches_.size(window),
                           streams_ > 0 ? HashOf(key_, window) : key_)];
  }

  void PackWindow(std::vector<Item> items) {
    const auto overlong = [this](const Item& item) {
      return !bucketing_.Fits(LengthsOf(item));
    };
    std::vector<Item> alone;
    std::ranges::copy_if(items, std::back_inserter(alone), overlong);
    if (!alone.empty()) std::erase_if(items, overlong);
    if (bucketing_.axes[0].boundaries.empty()) {
      SortRoughly(items);
      PackToBudget(items);
    } else {
      PackBuckets(items);
    }
    for (const Item& item : items) positions_.push_back(item.position);
    for (const Item& item : alone) {
      groups_.push_back({.begin = std::ssize(positions_),
                         .end = std::ssize(positions_) + 1,
                         .cost = CostOf(1, LengthsOf(item))});
      positions_.push_back(item.position);
    }
  }

  std::vector<Item> ReadLengths(const Records& records, Scratch& scratch,
                                Interval positions) {
    std::vector<Item> items(positions.end - positions.begin);
    window_start_ = positions.begin;
    if (bucketing_.axes.size() == 2) second_lengths_.assign(items.size(), 0);
    for (int64_t position = positions.begin; position < positions.end;
         ++position) {
      const Visit visit = visited_->At(scratch, epoch_, position);
      Item& item = items[position - positions.begin];
      item.position = position;
      for (size_t i = 0; i < bucketing_.axes.size(); ++i) {
        const BucketAxis& axis = bucketing_.axes[i];
        // A record without extents is reported when it loads.
        const auto extents =
            records.columns[axis.field]->Extents(scratch, visit);
        if (!extents.ok()) continue;
        (i == 0 ? item.length : second_lengths_[position - window_start_]) =
            (*extents)[axis.axis];
      }
    }
    return items;
  }

  Lengths LengthsOf(const Item& item) const {
    return {item.length, second_lengths_.empty()
                             ? 0
                             : second_lengths_[item.position - window_start_]};
  }

  // Uniform in [0, 1), for each item and use.
  double Noise(const Item& item, int use) const {
    return static_cast<double>(HashOf(key_, item.position, use) >> 11) *
           0x1p-53;
  }

  // Sorts by the length along one axis, with noise, and returns about how many
  // batches the items make.
  double SortAlong(std::span<Item> items, int axis) const {
    // For each length, the span of the sorted order that it takes, in batches.
    struct Span {
      double begin = 0;
      double size = 0;
    };
    absl::flat_hash_map<int64_t, Span> spans;
    for (const Item& item : items) {
      spans[LengthsOf(item)[axis]].size +=
          1 / static_cast<double>(bucketing_.RowsFor(LengthsOf(item)));
    }
    std::vector<int64_t> lengths;
    lengths.reserve(spans.size());
    for (const auto& [length, span] : spans) lengths.push_back(length);
    std::ranges::sort(lengths);
    double batches = 0;
    for (const int64_t length : lengths) {
      Span& span = spans[length];
      span.begin = std::exchange(batches, batches + span.size);
    }
    for (Item& item : items) {
      const Span& span = spans[LengthsOf(item)[axis]];
      item.rank = span.begin + span.size * Noise(item, 2 * axis) +
                  2 * stray_ * Noise(item, 2 * axis + 1);
    }
    SortByRank(items);
    return batches;
  }

  // With two axes, cuts the order along the first into strips and sorts each
  // along the second, every other one backwards so that the seams are smooth.
  void SortRoughly(std::span<Item> items) const {
    const double batches = SortAlong(items, 0);
    if (bucketing_.axes.size() == 1) return;
    const auto strips = static_cast<size_t>(std::ceil(std::sqrt(batches)));
    for (size_t strip = 0; strip < strips; ++strip) {
      const size_t begin = items.size() * strip / strips;
      const auto part =
          items.subspan(begin, items.size() * (strip + 1) / strips - begin);
      SortAlong(part, 1);
      if (strip % 2 == 1) std::ranges::reverse(part);
    }
  }

  void PackToBudget(std::span<const Item> items) {
    for (int64_t begin = 0, end = 0; begin < std::ssize(items); begin = end) {
      Lengths longest = {};
      for (; end < std::ssize(items); ++end) {
        longest = {std::max(longest[0], LengthsOf(items[end])[0]),
                   std::max(longest[1], LengthsOf(items[end])[1])};
        if (end - begin >= bucketing_.RowsFor(longest)) break;
      }
      AddGroup(items, {begin, end});
    }
  }

  void PackBuckets(std::span<Item> items) {
    // The whole part of a rank is the bucket's number.
    const BucketAxis& last = bucketing_.axes.back();
    for (Item& item : items) {
      int64_t bucket = bucketing_.axes[0].BucketOf(LengthsOf(item)[0]);
      if (bucketing_.axes.size() == 2) {
        bucket = bucket * (std::ssize(last.boundaries) + 1) +
                 last.BucketOf(LengthsOf(item)[1]);
      }
      item.rank = static_cast<double>(bucket) + Noise(item, 0) / 2;
    }
    SortByRank(items);
    const bool round_up = bucketing_.options.pad_to_boundary ||
                          bucketing_.options.padded_lengths > 0;
    for (int64_t begin = 0, end = 0; begin < std::ssize(items); begin = end) {
      const Lengths lengths = bucketing_.AtBoundaries(LengthsOf(items[begin]));
      const int64_t rows = bucketing_.RowsFor(lengths);
      while (end < std::ssize(items) && end - begin < rows &&
             std::floor(items[end].rank) == std::floor(items[begin].rank)) {
        ++end;
      }
      AddGroup(items,
               round_up ? Group{begin, end, rows, lengths} : Group{begin, end});
    }
  }

  // Batches under one budget differ in a model's quadratic work alone.
  double CostOf(int64_t rows, const Lengths& padded) const {
    const auto a = static_cast<double>(padded[0]);
    const auto b = static_cast<double>(padded[1]);
    return static_cast<double>(rows) *
           (bucketing_.options.both_axes ? a * a * b * b : a * a + b * b);
  }

  void AddGroup(std::span<const Item> items, Group group) {
    Lengths shortest = LengthsOf(items[group.begin]);
    Lengths longest = shortest;
    for (const Item& item :
         items.subspan(group.begin, group.end - group.begin)) {
      const auto [a, b] = LengthsOf(item);
      shortest = {std::min(shortest[0], a), std::min(shortest[1], b)};
      longest = {std::max(longest[0], a), std::max(longest[1], b)};
    }
    if (bucketing_.options.trim) group.forced = shortest;
    group.cost = CostOf(std::max(group.rows, group.end - group.begin),
                        group.forced[0] == kAny ? longest : group.forced);
    // The items of this window will follow those of the others.
    group.begin += std::ssize(positions_);
    group.end += std::ssize(positions_);
    groups_.push_back(group);
  }

  Bucketing bucketing_;
  OrderPtr order_;
  uint64_t epoch_;
  uint64_t key_;
  double stray_;
  const Order* visited_ = nullptr;  // Whose positions these are.
  std::vector<int64_t> positions_;
  std::deque<Group> groups_;
  Offsets batches_;  // Of each window.
  int64_t streams_ = 0;
  int64_t most_batches_ = 0;
  // Of the window that is being packed. Most graphs have no second axis, so it
  // takes no room in an Item.
  int64_t window_start_ = 0;
  std::vector<int64_t> second_lengths_;
};

}  // namespace

SchedulePtr ScheduleBuckets(const Bucketing& bucketing, const Records& records,
                            Scratch& scratch, const PlanRequest& request) {
  return std::make_shared<BucketSchedule>(bucketing, records, scratch, request);
}

}  // namespace shapeline::internal
