#include "shapeline/pipeline/internal/open/extents_table.h"

#include <algorithm>
#include <utility>

namespace shapeline::internal {

// The worst cases of the axes that have lengths; kAny for a record that fails.
struct ExtentsTables::Table {
  Shape bounds;
  std::vector<int> axes;
  // For each record, the longest case; and then, if `random`, the shortest.
  bool random = false;
  std::vector<int64_t> lengths;

  int64_t* At(int64_t id, Purpose purpose) {
    const int64_t row =
        random ? 2 * id + (purpose == Purpose::kShortest ? 1 : 0) : id;
    return &lengths[row * axes.size()];
  }
};

namespace {

class TabledColumn final : public ForwardingColumn {
 public:
  TabledColumn(const ColumnPtr& input,
               std::shared_ptr<ExtentsTables::Table> table)
      : ForwardingColumn(input, input->provenance(), 0),
        table_(std::move(table)) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    if (table_->lengths.empty() || (table_->random && !scratch.worst_case())) {
      return input().Extents(scratch, visit);
    }
    const int64_t* lengths = table_->At(visit.id, scratch.purpose());
    if (*lengths == kAny) return input().Extents(scratch, visit);
    Shape extents = table_->bounds;
    for (const int axis : table_->axes) extents[axis] = *lengths++;
    return extents;
  }

 private:
  std::shared_ptr<ExtentsTables::Table> table_;
};

}  // namespace

ExtentsTables::~ExtentsTables() {
  for (const auto& table : tables_) table->lengths = std::vector<int64_t>();
}

absl::Status ExtentsTables::Add(OpenContext& context, int stages_left,
                                Records& records) {
  constexpr int kLongChain = 4;
  const Spec& spec = context.node().spec;
  if (stages_left < kLongChain || spec.batched) return absl::OkStatus();
  for (size_t index = 0; index < spec.fields.size(); ++index) {
    const FieldSpec& field = spec.fields[index];
    ColumnPtr& column = records.columns[index];
    if (column->depth() < kLongChain || FixedExtents(field)) continue;
    Table& table = *tables_.emplace_back(std::make_shared<Table>());
    for (int axis = 0; axis < field.rank(); ++axis) {
      table.bounds.push_back(field.axes[axis].max());
      if (field.axes[axis].has_lengths()) table.axes.push_back(axis);
    }
    table.random = HasRandomExtents(field);
    table.lengths.assign(
        records.count * table.axes.size() * (table.random ? 2 : 1), kAny);
    const auto note = [&](Scratch& scratch, int64_t id) {
      SL_ASSIGN_OR_RETURN(const Shape extents, column->Extents(scratch, {id}));
      int64_t* lengths = table.At(id, scratch.purpose());
      for (const int axis : table.axes) *lengths++ = extents[axis];
      return absl::OkStatus();
    };
    const auto note_both = [&](OpenWorker& worker, int64_t id) {
      if (table.random) SL_RETURN_IF_ERROR(note(worker.shortest, id));
      return note(worker.longest, id);
    };
    SL_RETURN_IF_ERROR(context.ForEach(records, note_both).status());
    column = std::make_shared<TabledColumn>(column, tables_.back());
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
