#include "shapeline/pipeline/internal/open/measure.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline::internal {
namespace {

// The parts of a section.
enum Part : uint8_t { kTable, kBadIds, kCounts, kCountText, kCountEnds };

Section Pack(uint64_t stamp, const Measurements& measured,
             const Counts& counts) {
  std::vector<int64_t> bad_ids;
  for (const auto& [id, error] : measured.faults) bad_ids.push_back(id);
  std::vector<int64_t> totals;
  std::vector<std::string> names;
  for (const auto& [what, total] : counts.totals()) {
    names.push_back(what);
    totals.push_back(total);
  }
  const StringTable table(names);
  return {stamp,
          {measured.table, Blob::Of(std::move(bad_ids)),
           Blob::Of(std::move(totals)), table.text(), table.ends()}};
}

// Bad records are tried again, as their fault may have passed. If one has, the
// section is out of date.
std::optional<Measurements> Unpack(Opening& opening, const Section& section,
                                   int64_t width, MeasureRecord measure) {
  Measurements measured = {section.parts[kTable], {}};
  std::vector<int64_t> words(width);
  for (const int64_t id : section.parts[kBadIds].words()) {
    measured.faults[id] = Guard([&] {
      return measure(opening.inspector(), id, absl::MakeSpan(words));
    });
    if (measured.faults[id].ok()) return std::nullopt;
  }
  const StringTable names(section.parts[kCountText], section.parts[kCountEnds]);
  for (int64_t i = 0; i < names.size(); ++i) {
    opening.Count(names[i], section.parts[kCounts].words()[i]);
  }
  return measured;
}

}  // namespace

Measurements Measure(Opening& opening, int64_t width, MeasureRecord measure) {
  const Records& input = opening.input();
  const bool storable = !opening.node().lineage.unversioned;
  const uint64_t stamp = HashOf(input.fingerprint, input.count, width);
  if (storable) {
    if (const auto section = opening.Recall(stamp, input.freshness)) {
      if (auto measured = Unpack(opening, *section, width, measure)) {
        return *std::move(measured);
      }
    }
  }
  std::vector<int64_t> table(input.count * width);
  Counts counts;
  Faults faults = opening.ForEach(
      input.count,
      [&](Inspector& inspector, int64_t id) {
        return measure(inspector, id,
                       absl::MakeSpan(table).subspan(id * width, width));
      },
      counts);
  opening.Count(counts);
  Measurements measured = {Blob::Of(std::move(table)), std::move(faults)};
  if (storable)
    opening.Remember(Pack(stamp, measured, counts), input.freshness);
  return measured;
}

}  // namespace shapeline::internal
