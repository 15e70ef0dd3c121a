#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "shapeline/pipeline/internal/records/scratch.h"
#include "shapeline/pipeline/internal/records/visit.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

// A length that a batch gives to every axis with this variable, instead of its
// longest row's: more to round up, less to trim.
struct ForcedLength {
  uint64_t variable = 0;
  int64_t length = 0;
};

// The place of a record, or of a piece of it, in a packed batch.
struct SegmentPlan {
  int64_t row = 0;
  int64_t offset = 0;  // In the record.
  int64_t length = 0;
  // LayOut sets these two: its first step in the row, and its number there.
  int64_t begin = 0;
  int64_t index = 0;
};

// The rows of one batch.
struct RowPlan {
  // One for each row, or if it is packed for each segment.
  std::vector<Visit> visits;
  // How many rows are real. Any other visits are there for filler to copy.
  int64_t real_rows = 0;
  // With filler.
  int64_t rows = 0;
  std::vector<ForcedLength> forced;
  std::vector<uint8_t> resets;  // Only for lanes.
  int64_t first_lane = 0;
  // Only in a shard-local order: the window of each visit.
  std::vector<int64_t> windows;
  bool packed = false;
  std::vector<SegmentPlan> segments;  // For each visit, row by row.

  // The indices of a row's visits.
  Interval VisitsOf(int64_t row) const {
    if (!packed) return {row, row + 1};
    const auto found =
        std::ranges::equal_range(segments, row, {}, &SegmentPlan::row);
    return {found.begin() - segments.begin(), found.end() - segments.begin()};
  }
};

// One epoch's list of batches.
class Schedule {
 public:
  virtual ~Schedule() = default;

  virtual int64_t size() const = 0;

  // Fills `plan`, which is empty, with one visit or more.
  virtual void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const = 0;

  // Of a shard-local order; otherwise zeros.
  struct Locality {
    int64_t streams = 0;
    // The most batches from a stream's first use of a window to its last.
    int64_t span = 0;
  };
  virtual Locality locality() const { return {}; }

  // What the epoch leaves out or repeats.
  virtual Counts counts() const { return {}; }

  // Of a schedule whose batches may be split or balanced.
  struct Work {
    int64_t visits = 0;
    double cost = 0;
  };
  virtual Work WorkOf(int64_t /*batch*/) const { return {}; }
};

using SchedulePtr = std::shared_ptr<const Schedule>;

struct BatchMap;

// What a stage that batches leaves for the loader.
struct Batching {
  std::function<SchedulePtr(Scratch&, uint64_t epoch)> schedule;
  std::string stage;
  int64_t max_rows = kUnbounded;
  // Where padding can exceed the longest record.
  std::vector<ForcedLength> longest = {};
  // Whether ranks share the rows of every batch, instead of taking turns.
  bool lanes = false;
  // Those of MapBatch, in their order.
  std::vector<std::shared_ptr<const BatchMap>> maps = {};
  // The most segments in a packed row.
  int64_t max_segments = kUnbounded;
};

}  // namespace shapeline::internal
