#include <cmath>
#include <string>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/open/groups.h"

namespace shapeline {
namespace internal {
namespace {

// As "/data/a", "C:/data/a" or "s3://data/a".
bool IsAbsolute(std::string_view path) {
  const size_t slash = path.find_first_of("/\\");
  return slash == 0 ||
         (slash != std::string_view::npos && path[slash - 1] == ':');
}

absl::StatusOr<Records> OpenSide(OpenContext& context,
                                 const SplitOptions& options,
                                 const GroupSource& source, bool held_out) {
  Groups groups;
  if (source.field >= 0) {
    SL_ASSIGN_OR_RETURN(groups, source.Read(context));
  }
  const Records& input = context.input();
  const uint64_t salt = HashBytes(options.name);
  const auto group_of = [&](int64_t id) {
    if (source.field >= 0) return groups.names[groups.of_record[id]];
    const std::string name = input.keys(id).Name();
    return options.group ? options.group(name) : name;
  };
  // Where a group falls in [0, 1).
  const auto place_of = [&](const std::string& group) {
    return static_cast<double>(HashOf(salt, group) >> 11) * 0x1p-53;
  };
  std::string absolute;
  double lowest = 1;
  double highest = 0;
  for (int64_t id = 0; id < input.count; ++id) {
    const std::string group = group_of(id);
    if (absolute.empty() && IsAbsolute(group)) absolute = group;
    const double place = place_of(group);
    lowest = std::min(lowest, place);
    highest = std::max(highest, place);
  }
  if (lowest == highest) {
    return BadData("all records are in one group, so none can be held out");
  }
  if (!absolute.empty()) {
    context.Warn(Cat("it splits by absolute paths such as ", Quote(absolute),
                     ", so other records will be held out if the corpus moves; "
                     "give the source a key function such as KeysRelativeTo, "
                     "or set `group`"));
  }
  const double edge =
      std::min(std::max(options.fraction, std::nextafter(lowest, 1)), highest);
  return context.KeepIf(input, "", [&](OpenWorker&, int64_t id) {
    return (place_of(group_of(id)) < edge) == held_out;
  });
}

}  // namespace
}  // namespace internal

DatasetSplit Dataset::Split(const SplitOptions& options, Where where) const {
  const auto side = [&](bool held_out) {
    const std::string display = internal::Cat(
        "Split(", options.name, options.name.empty() ? "" : ", ",
        "fraction=", options.fraction, options.group ? ", by group" : "",
        options.field.empty() ? "" : ", by ", options.field, ").",
        held_out ? "held_out" : "kept");
    return internal::AddStage(
        {display,
         {internal::stage_name::Split(options, held_out),
          internal::stage_name::Exactly(options.fraction)}},
        where, {*this}, [&](internal::Node& node) {
          if (!(options.fraction > 0 && options.fraction < 1)) {
            return internal::Invalid("the fraction must lie between 0 and 1");
          }
          internal::GroupSource source;
          if (!options.field.empty()) {
            SL_ASSIGN_OR_RETURN(
                source, internal::GroupSource::Bind(node.spec, options.field,
                                                    options.group));
          }
          node.lineage.Select(options.group || source.field >= 0
                                  ? ""
                                  : node.identity.name + node.identity.options);
          node.open = [options, source,
                       held_out](internal::OpenContext& context) {
            return internal::OpenSide(context, options, source, held_out);
          };
          return absl::OkStatus();
        });
  };
  return {side(false), side(true)};
}

}  // namespace shapeline
