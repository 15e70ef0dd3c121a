// Rename and Select.
#include <utility>

#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline {

using internal::Cat;
using internal::Invalid;
using internal::Node;

Dataset Dataset::Rename(std::string_view from, std::string_view to,
                        Where where) const {
  return internal::AddStage(
      {.description = Cat("Rename(", from, " -> ", to, ')'),
       .accepts_batches = true},
      where, {*this}, [&](Node& node) {
        SL_ASSIGN_OR_RETURN(const int field, node.spec.IndexOf(from));
        if (to.empty()) return Invalid("the new name is empty");
        if (from != to && node.spec.IndexOf(to).ok()) {
          return Invalid("there is a field ", internal::Quote(to), " already");
        }
        node.spec.fields[field].name = to;
        return absl::OkStatus();
      });
}

Dataset Dataset::Select(const Fields& fields, Where where) const {
  return internal::AddStage(
      {.description = Cat("Select(", internal::Join(fields.names(), ", "), ')'),
       .accepts_batches = true},
      where, {*this}, [&](Node& node) {
        SL_ASSIGN_OR_RETURN(const std::vector<int> kept,
                            internal::IndicesOf(node.spec, fields));
        if (kept.empty()) return Invalid("no field is named");
        node.spec.fields.clear();
        for (const int field : kept) {
          node.spec.fields.push_back(spec().fields[field]);
        }
        node.open = [kept](internal::Opening& opening) {
          internal::Records records = opening.input();
          records.columns.clear();
          for (const int field : kept) {
            records.columns.push_back(opening.input().columns[field]);
          }
          return records;
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
