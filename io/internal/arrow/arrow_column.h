#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "shapeline/io/internal/arrow/arrow_cells.h"
#include "shapeline/io/internal/arrow/arrow_stream.h"
#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal::arrow {

// One field of a table. Open measures every row before the column is shared.
class TableColumn final : public Column {
 public:
  struct Measured {
    CellShape shape;
    // Of its lengths, and of its value if the field is read whole.
    uint64_t hash = 0;
  };

  // `root` is empty, or ends in a slash.
  TableColumn(std::shared_ptr<const Table> table, Field field,
              std::string root);

  const Field& field() const;

  // Notes the row's extents. Threads may call it at once for different rows.
  absl::StatusOr<Measured> Measure(int64_t row);

  // Of some values from the middle of a row that has been measured.
  uint64_t HashSample(int64_t row) const;

  // The error, after the column's name and the row.
  absl::Status InRow(int64_t row, const absl::Status& error) const;

  absl::StatusOr<Shape> Extents(Scratch&, const Visit& visit) const override {
    return ExtentsOf(visit.id);
  }
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;
  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override;
  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override;

 private:
  struct Cells;

  explicit TableColumn(const std::shared_ptr<const Cells>& cells);

  Shape ExtentsOf(int64_t row) const;
  absl::StatusOr<uint64_t> HashScalar(int64_t row) const;
  // Its data is null unless the row is in Arrow's memory, and within its range.
  TensorRef InPlace(int64_t row) const;

  const Cells& cells_;  // Its provenance.
  std::vector<int> variable_axes_;
  std::vector<int64_t> lengths_;  // For each row, along each of those.
};

}  // namespace shapeline::internal::arrow
