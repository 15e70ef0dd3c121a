#include "shapeline/io/internal/text/cell_column.h"

#include <cstring>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/url.h"

namespace shapeline::internal {

bool IsAbsolutePath(std::string_view path) {
  return path.starts_with('/') || !SchemeOf(path).empty();
}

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
    if (root && !IsAbsolutePath(cell)) out = *root;
    out += cell;
  }

  void ListFiles(Scratch&, const Visit& visit, Interval,
                 FileList& list) const override {
    if (root && !(*this)[visit.id].empty())
      CopyString(visit.id, list.files.emplace_back());
    list.files.push_back(lines->Name(visit.id));
  }

  bool HoldsPaths() const override { return root.has_value(); }

  std::shared_ptr<const RowLines> lines;
  std::optional<std::string> root;
  std::string bytes;
  std::vector<int64_t> starts = {0};
};

CellColumn::CellColumn(const Kind& kind, std::shared_ptr<const RowLines> lines)
    : CellColumn(kind, std::make_shared<Cells>(std::move(lines), kind.root)) {}

CellColumn::CellColumn(const Kind& kind, const std::shared_ptr<Cells>& cells)
    : Column(kind.dtype, cells), cells_(*cells), lists_(kind.lists) {}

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

absl::StatusOr<Shape> CellColumn::Extents(Scratch&, const Visit& visit) const {
  if (!lists_) return Shape();
  return Shape{std::ssize(cells_[visit.id]) / ElementBytes(dtype())};
}

absl::Status CellColumn::Fill(Scratch&, const Visit& visit,
                              const Window& window,
                              const MutableTensorRef& out) const {
  if (dtype() == DType::kString) {
    cells_.CopyString(visit.id, out.As<std::string>()());
    return absl::OkStatus();
  }
  const int64_t bytes = ElementBytes(dtype());
  const int64_t first = lists_ ? window.origin[0] : 0;
  const int64_t count = lists_ ? window.extents[0] : 1;
  if (count > 0) {
    std::memcpy(out.data, cells_[visit.id].data() + first * bytes,
                count * bytes);
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
