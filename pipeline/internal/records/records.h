#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "shapeline/pipeline/internal/records/column.h"
#include "shapeline/pipeline/internal/records/key.h"
#include "shapeline/pipeline/internal/records/offsets.h"
#include "shapeline/pipeline/internal/records/order.h"
#include "shapeline/pipeline/internal/records/schedule.h"

namespace shapeline::internal {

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
  // Of where the files are and when they changed, for the index cache.
  uint64_t freshness = 0;
  // The keys of bad records, whose partners must go too, by hash.
  std::map<uint64_t, std::pair<std::string, Shape>> skipped = {};
  // The stage that left no record, if one did.
  std::string emptied_by = {};
  // How many sources' parts are loaded in turns, if the order bounds that.
  int64_t sources = 0;

  void NoteSkipped(const Key& key) {
    skipped[key.Hash()] = {key.Name(), key.positions};
  }

  // Whether `key`, or the record that it is a part of, is in `skipped`.
  bool WasSkipped(const Key& key) const;

  // Takes in the fingerprint, freshness, skipped keys and sources of another
  // branch.
  void Absorb(const Records& other);
};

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

 private:
  std::vector<int64_t> firsts_;
  Offsets runs_;
};

// The records with these rising ids, numbered anew, in the order they had.
Records Subset(Records records, Selection selection);

using Lookup = std::function<Visit(Scratch&, const Visit&)>;

// Columns whose record v is record `lookup(v)` of `columns`. With `isolated`
// they read through a scratch of their own, which is needed if one row can hold
// two records of the same column.
std::vector<ColumnPtr> Gather(std::vector<ColumnPtr> columns,
                              const Lookup& lookup, bool isolated);

// The files behind a visit, each once.
std::vector<std::string> FilesOf(absl::Span<const ColumnPtr> columns,
                                 Scratch& scratch, const Visit& visit);

// `record "a/1#3" (corpus/a/1.wav)`.
std::string NameRecord(const Keys& keys, absl::Span<const ColumnPtr> columns,
                       Scratch& scratch, const Visit& visit);

// Prefixes `error` with `place()`, unless an earlier call has placed it.
absl::Status Place(const absl::Status& error,
                   const std::function<std::string()>& place);

}  // namespace shapeline::internal
