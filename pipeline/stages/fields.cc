// Rename and Select.
#include <utility>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline {

using internal::Cat;
using internal::Invalid;
using internal::Node;

Dataset Dataset::Rename(std::string_view from, std::string_view to,
                        Where where) const {
  return internal::AddStage(
      {.display = Cat("Rename(", from, " -> ", to, ')'),
       .identity = {internal::stage_name::Rename(from, to)},
       .accepts_batches = true},
      where, {*this}, [&](Node& node) {
        SL_ASSIGN_OR_RETURN(const int field, node.spec.IndexOf(from));
        if (to.empty()) return Invalid("the new name is empty");
        if (from != to && node.spec.IndexOf(to).ok()) {
          return Invalid("there is a field ", internal::Quote(to), " already");
        }
        node.spec.fields[field].name = to;
        auto& maps = node.lineage.random_maps;
        std::swap(maps[std::string(from)], maps[std::string(to)]);
        return absl::OkStatus();
      });
}

Dataset Dataset::Select(const Fields& fields, Where where) const {
  return internal::AddStage(
      {.display = Cat("Select(", internal::Join(fields.names(), ", "), ')'),
       .identity = {internal::stage_name::OfFields("Select", fields)},
       .accepts_batches = true},
      where, {*this}, [&](Node& node) {
        SL_ASSIGN_OR_RETURN(const std::vector<int> kept,
                            internal::IndicesOf(node.spec, fields));
        if (kept.empty()) return Invalid("no field is named");
        node.spec.fields.clear();
        for (const int field : kept) {
          node.spec.fields.push_back(spec().fields[field]);
        }
        node.open = [kept](internal::OpenContext& context) {
          internal::Records records = context.input();
          records.columns.clear();
          for (const int field : kept) {
            records.columns.push_back(context.input().columns[field]);
          }
          return records;
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
