#include "shapeline/io/internal/arrow/arrow_column.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal::arrow {

struct TableColumn::Cells final : Provenance {
  Cells(std::shared_ptr<const Table> table, Field field, std::string root)
      : table(std::move(table)),
        field(std::move(field)),
        root(std::move(root)) {}

  Run operator[](int64_t row) const { return table->Row(field.leaf, row); }

  absl::Status Fill(int64_t row, const Window& window,
                    const MutableTensorRef& out) const {
    SL_RETURN_IF_ERROR(FillCell(field, (*this)[row], window, out));
    if (!field.path) return absl::OkStatus();
    std::string& path = out.As<std::string>()();
    if (!path.empty() && !path.starts_with('/') &&
        path.find("://") == std::string::npos) {
      path.insert(0, root);
    }
    return absl::OkStatus();
  }

  void ListFiles(Scratch&, const Visit& visit, Interval,
                 FileList& list) const override {
    std::string path;
    const MutableTensorRef out = {DType::kString,
                                  reinterpret_cast<std::byte*>(&path)};
    if (field.path && Fill(visit.id, {}, out).ok() && !path.empty()) {
      list.files.push_back(std::move(path));
    }
  }

  bool HoldsPaths() const override { return field.path; }

  std::shared_ptr<const Table> table;
  Field field;
  std::string root;
};

TableColumn::TableColumn(std::shared_ptr<const Table> table, Field field,
                         std::string root)
    : TableColumn(std::make_shared<const Cells>(
          std::move(table), std::move(field), std::move(root))) {}

TableColumn::TableColumn(const std::shared_ptr<const Cells>& cells)
    : Column(cells->field.spec.dtype, cells), cells_(*cells) {
  for (int axis = 0; axis < field().extents.rank(); ++axis) {
    if (field().extents[axis] == kAny) variable_axes_.push_back(axis);
  }
  lengths_.resize(cells_.table->rows() * variable_axes_.size());
}

const Field& TableColumn::field() const { return cells_.field; }

absl::StatusOr<TableColumn::Measured> TableColumn::Measure(int64_t row) {
  SL_ASSIGN_OR_RETURN(const CellShape shape, MeasureCell(field(), cells_[row]));
  uint64_t hash = HashOf(shape.text_bytes, shape.has_null);
  int64_t* lengths = lengths_.data() + row * variable_axes_.size();
  for (const int axis : variable_axes_) {
    hash = HashOf(hash, *lengths++ = shape.extents[axis]);
  }
  if (field().read_whole() && !shape.has_null) {
    SL_ASSIGN_OR_RETURN(hash, HashScalar(row));
  }
  return Measured{shape, hash};
}

absl::StatusOr<uint64_t> TableColumn::HashScalar(int64_t row) const {
  if (!field().path) {
    uint64_t bits = 0;
    SL_RETURN_IF_ERROR(
        cells_.Fill(row, {}, {dtype(), reinterpret_cast<std::byte*>(&bits)}));
    return bits;
  }
  SL_ASSIGN_OR_RETURN(const Run cell, Resolve(cells_[row]));
  SL_ASSIGN_OR_RETURN(const std::string_view path, BytesOf(cell));
  if (path.empty() || path.find('\0') != std::string_view::npos) {
    return BadData("expected a path, but found ", Quote(path));
  }
  return HashBytes(path);
}

// Part of the loader state's format.
uint64_t TableColumn::HashSample(int64_t row) const {
  Window window = Window::Corner(ExtentsOf(row));
  for (int axis = 0; axis < window.extents.rank(); ++axis) {
    const int64_t most = axis + 1 == window.extents.rank() ? 64 : 1;
    const int64_t extent = std::min(window.extents[axis], most);
    window.origin[axis] = (window.extents[axis] - extent) / 2;
    window.extents[axis] = extent;
  }
  Tensor sample(dtype(), window.extents);
  const MutableTensorRef values = sample.ref();
  // A value that does not fit is reported when it loads.
  if (!cells_.Fill(row, window, values).ok()) return 0;
  if (dtype() != DType::kString) {
    return HashBytes({reinterpret_cast<const char*>(values.data),
                      static_cast<size_t>(values.bytes())});
  }
  uint64_t hash = 0;
  for (int64_t i = 0; i < values.shape.elements(); ++i) {
    hash = HashOf(hash, reinterpret_cast<const std::string*>(values.data)[i]);
  }
  return hash;
}

absl::Status TableColumn::InRow(int64_t row, const absl::Status& error) const {
  if (error.ok()) return error;
  return WithContext(Cat("column ", Quote(field().leaf.name), ", row ", row),
                     error);
}

Shape TableColumn::ExtentsOf(int64_t row) const {
  Shape extents = field().extents;
  const int64_t* lengths = lengths_.data() + row * variable_axes_.size();
  for (const int axis : variable_axes_) extents[axis] = *lengths++;
  return extents;
}

TensorRef TableColumn::InPlace(int64_t row) const {
  TensorRef values = {dtype(), nullptr, ExtentsOf(row)};
  values.data = FindCellInPlace(field(), cells_[row], values.shape);
  if (values.data != nullptr && !CheckRange(field().spec, values).ok()) {
    values.data = nullptr;
  }
  return values;
}

absl::Status TableColumn::Fill(Scratch&, const Visit& visit,
                               const Window& window,
                               const MutableTensorRef& out) const {
  // Many short rows are copied faster as one piece.
  if (window.extents.rank() > 1 && !field().spec.range) {
    if (const TensorRef values = InPlace(visit.id); values.data != nullptr) {
      CopyWindow(values, window, out);
      return absl::OkStatus();
    }
  }
  return InRow(visit.id, cells_.Fill(visit.id, window, out));
}

absl::StatusOr<TensorRef> TableColumn::Get(Scratch& scratch,
                                           const Visit& visit) const {
  const TensorRef values = InPlace(visit.id);
  if (values.data != nullptr) return values;
  return Column::Get(scratch, visit);
}

const Addresses* TableColumn::Locate(Scratch& scratch,
                                     absl::Span<const Visit> visits) const {
  if (dtype() == DType::kString || dtype() == DType::kBool ||
      field().converted) {
    return nullptr;
  }
  auto& found = scratch.State<Addresses>(this);
  found.starts.resize(visits.size());
  for (size_t i = 0; i < visits.size(); ++i) {
    const bool again = i > 0 && visits[i].id == visits[i - 1].id;
    found.starts[i] = again ? found.starts[i - 1] : InPlace(visits[i].id).data;
    if (found.starts[i] == nullptr) return nullptr;
  }
  return &found;
}

}  // namespace shapeline::internal::arrow
