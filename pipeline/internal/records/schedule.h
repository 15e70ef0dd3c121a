#pragma once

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

// The rows of one batch.
struct RowPlan {
  std::vector<Visit> visits;
  // How many visits are real. Any others are there for filler to copy.
  int64_t real_rows = 0;
  // With filler.
  int64_t rows = 0;
  std::vector<ForcedLength> forced;
  std::vector<uint8_t> resets;  // Only for lanes.
  int64_t first_lane = 0;
  // Only in a shard-local order: the window of each visit.
  std::vector<int64_t> windows;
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

  // What the epoch leaves out.
  virtual Counts dropped() const { return {}; }
};

using SchedulePtr = std::shared_ptr<const Schedule>;

// What a stage that batches leaves for the loader.
struct Batching {
  std::function<SchedulePtr(Scratch&, uint64_t epoch)> schedule;
  std::string stage;
  int64_t max_rows = kUnbounded;
  // Where padding can exceed the longest record.
  std::vector<ForcedLength> longest = {};
  // Whether ranks share the rows of every batch, instead of taking turns.
  bool lanes = false;
};

}  // namespace shapeline::internal
