#include "shapeline/pipeline/internal/records/records.h"

#include <algorithm>
#include <map>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/records/routed_column.h"

namespace shapeline::internal {
namespace {

class SubsetRouter final : public Router {
 public:
  explicit SubsetRouter(SelectionPtr kept) : kept_(std::move(kept)) {}

  const SelectionPtr& kept() const { return kept_; }

  Target Route(Scratch&, const Visit& visit) const override {
    return {{(*kept_)[visit.id], visit.pass, visit.salt}};
  }

 private:
  SelectionPtr kept_;
};

struct SubsetKeys {
  Key operator()(int64_t id) const { return keys((*kept)[id]); }

  Keys keys;
  SelectionPtr kept;
};

}  // namespace

void Records::Merge(const Records& other) {
  fingerprint = HashOf(fingerprint, other.fingerprint);
  skipped.insert(other.skipped.begin(), other.skipped.end());
  if (windowed_by.empty()) windowed_by = other.windowed_by;
  sources = std::max(sources, other.sources);
}

Records Subset(Records records, Selection selection) {
  if (selection.size() == records.count) return records;
  const auto kept = std::make_shared<const Selection>(std::move(selection));
  records.count = kept->size();
  records.fingerprint = HashOf(records.fingerprint, kept->Fingerprint());
  records.order = records.order->Expand(Expansion::Keeping(kept));

  // A subset of a subset becomes one, so that a chain of filters stays flat.
  std::map<SelectionPtr, SelectionPtr> composed;
  const auto within = [&](const SelectionPtr& earlier) {
    SelectionPtr& both = composed[earlier];
    if (!both) both = std::make_shared<Selection>(earlier->Select(*kept));
    return both;
  };
  const auto* const keys = records.keys.target<SubsetKeys>();
  records.keys = keys != nullptr ? SubsetKeys{keys->keys, within(keys->kept)}
                                 : SubsetKeys{records.keys, kept};
  for (ColumnPtr& column : records.columns) {
    const auto* routed = dynamic_cast<const RoutedColumn*>(column.get());
    const auto* earlier =
        routed ? dynamic_cast<const SubsetRouter*>(&routed->router()) : nullptr;
    column = std::make_shared<RoutedColumn>(
        earlier ? routed->inputs() : std::vector{column},
        std::make_shared<SubsetRouter>(earlier ? within(earlier->kept())
                                               : kept));
  }
  return records;
}

}  // namespace shapeline::internal
