// Where a column's values come from, and at what cost. Messages,
// Batch::sources, read-ahead and the checks of Open ask this; loading does not.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "shapeline/base/url.h"
#include "shapeline/pipeline/internal/records/scratch.h"
#include "shapeline/pipeline/internal/records/visit.h"
#include "shapeline/storage/internal/requests/file_range.h"

namespace shapeline::internal {

// The files that a record was made from, perhaps with repeats.
class FileList {
 public:
  // False if `stage` has been asked this before. Several paths through a graph
  // can lead to one stage, and following them all would take exponential time.
  bool FirstCall(const void* stage, const Scratch& scratch, const Visit& visit,
                 Interval interval) {
    return calls_
        .emplace(stage, &scratch, visit.id, visit.pass, visit.salt,
                 interval.begin, interval.end)
        .second;
  }

  // In their order, without the repeats.
  std::vector<std::string> Distinct() const {
    std::set<std::string_view> seen;
    std::vector<std::string> distinct;
    for (const std::string& file : files) {
      if (seen.insert(file).second) distinct.push_back(Redacted(file));
    }
    return distinct;
  }

  std::vector<std::string> files;

  // If it is set, it gets what loading the record would now read.
  std::vector<FileRange>* reads = nullptr;
  // Whether a later stage, such as a crop, wants only a part of the record.
  bool narrowed = false;

 private:
  std::set<std::tuple<const void*, const Scratch*, int64_t, uint64_t, uint64_t,
                      int64_t, int64_t>>
      calls_;
};

// How a record is read.
enum class Access : uint8_t {
  kOnce,           // For itself.
  kWholePerPart,   // All of it, for each of its many parts.
  kWindowPerPart,  // A window, for each of them.
};

// What loading one part of a record computes anew, if the last was another's.
struct Recomputation {
  // Up to this many times the work is accepted.
  static constexpr int64_t kTolerated = 8;

  int64_t values = 0;
  bool spliced = false;  // Whether they are a piece of a Splice.
};

// This class itself is for values that come from memory.
class Provenance {
 public:
  virtual ~Provenance() = default;

  // Adds the files that an interval of the record comes from.
  virtual void ListFiles(Scratch& /*scratch*/, const Visit& /*visit*/,
                         Interval /*interval*/, FileList& /*list*/) const {}

  // Loads nothing.
  virtual Recomputation FindRecomputation(Scratch& /*scratch*/,
                                          const Visit& /*visit*/,
                                          Access /*access*/) const {
    return {};
  }

  // Whether a source has declared the values to be paths.
  virtual bool HoldsPaths() const { return false; }

  // Whether an op computes the values, so that they are worth keeping on disk.
  virtual bool RunsOps() const { return false; }
};

using ProvenancePtr = std::shared_ptr<const Provenance>;

}  // namespace shapeline::internal
