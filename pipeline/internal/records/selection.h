#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "shapeline/pipeline/internal/records/offsets.h"
#include "shapeline/pipeline/internal/records/visit.h"

namespace shapeline::internal {

// A list of ids, kept as runs.
class Selection {
 public:
  void Add(int64_t begin, int64_t end);
  void Add(int64_t id) { Add(id, id + 1); }

  int64_t size() const { return runs_.total(); }
  int64_t operator[](int64_t index) const;
  // The index of `id`, as an interval of one or none. The ids must rise.
  Interval IndexOf(int64_t id) const;
  uint64_t Fingerprint() const;

  // The ids at the given indices.
  Selection Select(const Selection& indices) const;

 private:
  std::vector<int64_t> firsts_;
  Offsets runs_;
};

using SelectionPtr = std::shared_ptr<const Selection>;

}  // namespace shapeline::internal
