#include "shapeline/io/internal/text/cell_column.h"

#include <cstring>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {

struct CellColumn::Cells final : Provenance {
  Cells(std::shared_ptr<const RowLines> lines, std::optional<std::string> root)
      : lines(std::move(lines)), root(std::move(root)) {}

  std::string_view operator[](int64_t id) const {
    return std::string_view(bytes).substr(starts[id],
                                          starts[id + 1] - starts[id]);
  }

  // A relative path gets the root before it.
  void CopyString(int64_t id, std::string& out) const {
    const std::string_view cell = (*this)[id];
    out.clear();
    if (root && !cell.starts_with('/')) out = *root;
    out += cell;
  }

  void ListFiles(Scratch&, const Visit& visit, Interval,
                 FileList& list) const override {
    if (root && !(*this)[visit.id].empty())
      CopyString(visit.id, list.files.emplace_back());
    list.files.push_back(lines->file + ':' +
                         std::to_string(lines->numbers[visit.id]));
  }

  bool HoldsPaths() const override { return root.has_value(); }

  std::shared_ptr<const RowLines> lines;
  std::optional<std::string> root;
  std::string bytes;
  std::vector<int64_t> starts = {0};
};

CellColumn::CellColumn(DType dtype, std::shared_ptr<const RowLines> lines,
                       std::optional<std::string> root)
    : CellColumn(dtype,
                 std::make_shared<Cells>(std::move(lines), std::move(root))) {}

CellColumn::CellColumn(DType dtype, const std::shared_ptr<Cells>& cells)
    : Column(dtype, cells), cells_(*cells) {}

void CellColumn::Add(std::string_view cell) {
  cells_.bytes += cell;
  cells_.starts.push_back(std::ssize(cells_.bytes));
}

std::string_view CellColumn::operator[](int64_t id) const { return cells_[id]; }

uint64_t CellColumn::Fingerprint() const {
  const std::vector<int64_t>& starts = cells_.starts;
  return HashOf(cells_.bytes,
                std::string_view(reinterpret_cast<const char*>(starts.data()),
                                 starts.size() * sizeof(int64_t)));
}

absl::Status CellColumn::Fill(Scratch&, const Visit& visit, const Window&,
                              const MutableTensorRef& out) const {
  if (dtype() == DType::kString) {
    cells_.CopyString(visit.id, out.As<std::string>()());
  } else {
    std::memcpy(out.data, cells_[visit.id].data(), ElementBytes(dtype()));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
