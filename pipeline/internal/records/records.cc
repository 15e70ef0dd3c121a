#include "shapeline/pipeline/internal/records/records.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/cord.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

class GatheredColumn final : public RoutedColumn {
 public:
  GatheredColumn(ColumnPtr from, std::shared_ptr<const Lookup> lookup,
                 bool isolated)
      : RoutedColumn(from->dtype()),
        from_(std::move(from)),
        lookup_(std::move(lookup)),
        isolated_(isolated) {}

  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override {
    auto& found = scratch.State<std::vector<Visit>>(this);
    found.clear();
    for (const Visit& visit : visits)
      found.push_back((*lookup_)(scratch, visit));
    return from_->Locate(ScratchOfTarget(scratch), found);
  }

 private:
  Target Route(Scratch& scratch, const Visit& visit) const override {
    return {*from_, ScratchOfTarget(scratch), (*lookup_)(scratch, visit)};
  }

  Scratch& ScratchOfTarget(Scratch& scratch) const {
    return isolated_ ? scratch.Isolated(lookup_.get()) : scratch;
  }

  ColumnPtr from_;
  std::shared_ptr<const Lookup> lookup_;
  bool isolated_;
};

}  // namespace

bool Records::WasSkipped(const Key& key) const {
  for (int depth = 0; !skipped.empty() && depth <= key.positions.rank();
       ++depth) {
    if (skipped.contains(key.Hash(depth))) return true;
  }
  return false;
}

void Records::Absorb(const Records& other) {
  fingerprint = HashOf(fingerprint, other.fingerprint);
  freshness = HashOf(freshness, other.freshness);
  skipped.insert(other.skipped.begin(), other.skipped.end());
  sources = std::max(sources, other.sources);
}

void Selection::Add(int64_t begin, int64_t end) {
  if (begin >= end) return;
  const int64_t last = runs_.pieces() - 1;
  if (last >= 0 && firsts_[last] + runs_.size(last) == begin) {
    runs_.GrowLast(end - begin);
  } else {
    firsts_.push_back(begin);
    runs_.Add(end - begin);
  }
}

int64_t Selection::operator[](int64_t index) const {
  const auto [run, within] = runs_.Find(index);
  return firsts_[run] + within;
}

Interval Selection::IndexOf(int64_t id) const {
  const int64_t run = std::upper_bound(firsts_.begin(), firsts_.end(), id) -
                      firsts_.begin() - 1;
  if (run < 0 || id - firsts_[run] >= runs_.size(run)) return {0, 0};
  const int64_t index = runs_.start(run) + id - firsts_[run];
  return {index, index + 1};
}

uint64_t Selection::Fingerprint() const {
  uint64_t hash = 0;
  for (int64_t run = 0; run < runs_.pieces(); ++run) {
    hash = HashOf(hash, firsts_[run], runs_.size(run));
  }
  return hash;
}

Records Subset(Records records, Selection selection) {
  if (selection.size() == records.count) return records;
  const auto kept = std::make_shared<const Selection>(std::move(selection));
  records.count = kept->size();
  records.fingerprint = HashOf(records.fingerprint, kept->Fingerprint());
  records.keys = [kept, keys = std::move(records.keys)](int64_t id) {
    return keys((*kept)[id]);
  };
  records.columns = Gather(
      std::move(records.columns),
      [kept](Scratch&, Visit visit) {
        visit.id = (*kept)[visit.id];
        return visit;
      },
      /*isolated=*/false);
  records.order = records.order->Expand(
      {.ids = [kept](Scratch&,
                     const Visit& visit) { return kept->IndexOf(visit.id); },
       .count = records.count});
  return records;
}

std::vector<ColumnPtr> Gather(std::vector<ColumnPtr> columns,
                              const Lookup& lookup, bool isolated) {
  const auto shared = std::make_shared<const Lookup>(lookup);
  for (ColumnPtr& column : columns) {
    column = std::make_shared<GatheredColumn>(column, shared, isolated);
  }
  return columns;
}

std::vector<std::string> FilesOf(absl::Span<const ColumnPtr> columns,
                                 Scratch& scratch, const Visit& visit) {
  std::vector<std::string> files;
  for (const ColumnPtr& column : columns) {
    column->Trace(scratch, visit, {}, files);
  }
  absl::flat_hash_set<std::string> seen;
  std::erase_if(files,
                [&](const auto& file) { return !seen.insert(file).second; });
  return files;
}

std::string NameRecord(const Keys& keys, absl::Span<const ColumnPtr> columns,
                       Scratch& scratch, const Visit& visit) {
  constexpr size_t kMostFiles = 8;  // A splice can have millions.
  std::string name = Cat("record ", Quote(keys(visit.id).ToString()));
  std::vector<std::string> files = FilesOf(columns, scratch, visit);
  if (files.empty()) return name;
  const bool cut = files.size() > kMostFiles;
  if (cut) files.resize(kMostFiles);
  return Cat(name, " (", Join(files, ", ", Quote), cut ? ", ...)" : ")");
}

absl::Status Place(const absl::Status& error,
                   const std::function<std::string()>& place) {
  constexpr char kPlaced[] = "shapeline/placed";
  if (error.GetPayload(kPlaced)) return error;
  absl::Status placed = WithContext(place(), error);
  placed.SetPayload(kPlaced, absl::Cord());
  return placed;
}

}  // namespace shapeline::internal
