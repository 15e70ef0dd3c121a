#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/hash128.h"
#include "shapeline/pipeline/internal/graph/identity.h"
#include "shapeline/pipeline/internal/map/bound_op.h"
#include "shapeline/pipeline/internal/records/visit.h"

namespace shapeline::internal {

class Mapping;

// The keys under which one stage's results are kept on disk. A key covers all
// that a call of the op depends on: the op, its specs, its inputs' keys, the
// files that those name, and its draws. A record's position is no part of it,
// so other records may come and go.
class CallKeys {
 public:
  CallKeys(const StageIdentity& identity, const BoundOp& op);

  // As Column::ValueKey, for the call.
  std::optional<Hash128> Find(const Mapping& mapping, Scratch& scratch,
                              const Visit& visit) const;

  static Hash128 OfOutput(const Hash128& call, int output) {
    return Hash128Of(call, output);
  }
  static Hash128 OfMeasurement(const Hash128& call) {
    return Hash128Of(call, "measurement");
  }

 private:
  std::optional<Hash128> Compute(const Mapping& mapping, Scratch& scratch,
                                 const Visit& visit) const;
  std::optional<uint64_t> FirstStamp(const std::string& path) const;

  Hash128 op_;
  mutable std::mutex mutex_;
  // By the hash of the file's path.
  mutable absl::flat_hash_map<uint64_t, uint64_t> stamps_;
};

}  // namespace shapeline::internal
