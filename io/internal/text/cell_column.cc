#include "shapeline/io/internal/text/cell_column.h"

#include <cstring>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {

CellColumn::CellColumn(DType dtype, std::shared_ptr<const RowLines> lines,
                       std::optional<std::string> root)
    : Column(dtype), lines_(std::move(lines)), root_(std::move(root)) {}

void CellColumn::Add(std::string_view cell) {
  cells_ += cell;
  starts_.push_back(std::ssize(cells_));
}

std::string_view CellColumn::operator[](int64_t id) const {
  return std::string_view(cells_).substr(starts_[id],
                                         starts_[id + 1] - starts_[id]);
}

uint64_t CellColumn::Fingerprint() const {
  return HashOf(cells_,
                std::string_view(reinterpret_cast<const char*>(starts_.data()),
                                 starts_.size() * sizeof(int64_t)));
}

void CellColumn::CopyString(int64_t id, std::string& out) const {
  const std::string_view cell = (*this)[id];
  out.clear();
  if (root_ && !cell.starts_with('/')) out = *root_;
  out += cell;
}

absl::Status CellColumn::Fill(Scratch&, const Visit& visit, const Window&,
                              const MutableTensorRef& out) const {
  if (dtype() == DType::kString) {
    CopyString(visit.id, out.As<std::string>()());
  } else {
    std::memcpy(out.data, (*this)[visit.id].data(), ElementBytes(dtype()));
  }
  return absl::OkStatus();
}

void CellColumn::Trace(Scratch&, const Visit& visit, Interval,
                       std::vector<std::string>& files) const {
  if (root_ && !(*this)[visit.id].empty()) {
    CopyString(visit.id, files.emplace_back());
  }
  files.push_back(lines_->file + ':' +
                  std::to_string(lines_->numbers[visit.id]));
}

}  // namespace shapeline::internal
