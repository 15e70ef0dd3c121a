#include <cmath>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline {
namespace internal {
namespace {

absl::StatusOr<Records> OpenSide(Opening& opening, const SplitOptions& options,
                                 bool held_out) {
  const Records& input = opening.input();
  const uint64_t salt = HashBytes(options.name);
  // Where the record's group falls in [0, 1).
  const auto place_of = [&](int64_t id) {
    const Key key = input.keys(id);
    const uint64_t group =
        options.group ? HashBytes(options.group(key.Name())) : key.Hash(0);
    return static_cast<double>(HashOf(salt, group) >> 11) * 0x1p-53;
  };
  double lowest = 1;
  double highest = 0;
  for (int64_t id = 0; id < input.count; ++id) {
    const double place = place_of(id);
    lowest = std::min(lowest, place);
    highest = std::max(highest, place);
  }
  if (lowest == highest) {
    return BadData("all records are in one group, so none can be held out");
  }
  const double edge =
      std::min(std::max(options.fraction, std::nextafter(lowest, 1)), highest);
  return opening.KeepIf(input, "", [&](Inspector&, int64_t id) {
    return (place_of(id) < edge) == held_out;
  });
}

}  // namespace
}  // namespace internal

DatasetSplit Dataset::Split(const SplitOptions& options, Where where) const {
  const auto side = [&](bool held_out) {
    const std::string description = internal::Cat(
        "Split(", options.name, options.name.empty() ? "" : ", ",
        "fraction=", options.fraction, options.group ? ", by group" : "", ").",
        held_out ? "held_out" : "kept");
    return internal::AddStage(
        {description}, where, {*this}, [&](internal::Node& node) {
          if (!(options.fraction > 0 && options.fraction < 1)) {
            return internal::Invalid("the fraction must lie between 0 and 1");
          }
          node.open = [options, held_out](internal::Opening& opening) {
            return internal::OpenSide(opening, options, held_out);
          };
          return absl::OkStatus();
        });
  };
  return {side(false), side(true)};
}

}  // namespace shapeline
