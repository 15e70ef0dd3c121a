#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "shapeline/pipeline/internal/records/column.h"
#include "shapeline/pipeline/internal/records/key.h"
#include "shapeline/pipeline/internal/records/order.h"
#include "shapeline/pipeline/internal/records/schedule.h"
#include "shapeline/pipeline/internal/records/selection.h"

namespace shapeline::internal {

// The records that one stage found to be bad.
struct SkippedRecords {
  Keys keys;
  Selection ids;
};

// An opened dataset. Content and order are apart: each distinct record has an
// id in [0, count), under which it is checked, measured and cached once,
// however it is shuffled or repeated.
struct Records {
  int64_t count = 0;
  Keys keys = IndexKey;
  std::vector<ColumnPtr> columns = {};  // As the spec's fields.
  OrderPtr order = {};
  std::optional<Batching> batching = {};

  // Of keys and extents. It survives moving the corpus.
  uint64_t fingerprint = 0;
  // Their partners in a Zip or a Join must go too.
  std::set<std::shared_ptr<const SkippedRecords>> skipped = {};
  // The stage that left no record, if one did.
  std::string emptied_by = {};
  // How many sources' parts are loaded in turns, if the order bounds that.
  int64_t sources = 0;
  // The stage that asked for a shard-local order, if one did.
  std::string windowed_by = {};

  // Takes in the fingerprint, skipped records and locality of another branch.
  void Merge(const Records& other);
};

// The records with these rising ids, numbered anew, in the order they had.
Records Subset(Records records, Selection selection);

}  // namespace shapeline::internal
