#include "shapeline/io/internal/arrow/arrow_keys.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/storage/internal/glob.h"

namespace shapeline::internal::arrow {

KeyColumn::KeyColumn(std::shared_ptr<const Table> table, Field field)
    : table_(std::move(table)), field_(std::move(field)) {
  const DType dtype = field_.spec.dtype;
  if (dtype == DType::kString) return;
  for (int64_t row = 0; row < table_->rows(); ++row) {
    // Read reports a cell that fails.
    const Run cell = Resolve(table_->Row(field_.leaf, row)).value_or(Run());
    int64_t bits = 0;
    if (cell.size > 0 &&
        ConvertValues(cell, 0, dtype, reinterpret_cast<std::byte*>(&bits))
            .ok()) {
      digits_ += dtype == DType::kI64
                     ? std::to_string(bits)
                     : std::to_string(static_cast<uint64_t>(bits));
    }
    starts_.Add(std::ssize(digits_) - starts_.total());
  }
}

absl::StatusOr<std::string_view> KeyColumn::ReadCell(int64_t row) const {
  SL_ASSIGN_OR_RETURN(const Run cell, Resolve(table_->Row(field_.leaf, row)));
  if (cell.size == 0) return BadData("the key is null");
  if (field_.spec.dtype != DType::kString) {
    return std::string_view(digits_).substr(starts_.start(row),
                                            starts_.size(row));
  }
  SL_ASSIGN_OR_RETURN(const std::string_view text, BytesOf(cell));
  if (text.empty()) return BadData("the key is empty");
  return field_.path ? WithoutExtension(text) : text;
}

absl::StatusOr<std::string_view> KeyColumn::Read(int64_t row) const {
  absl::StatusOr<std::string_view> key = ReadCell(row);
  if (key.ok()) return key;
  return WithContext(Cat("column ", Quote(field_.leaf.name), ", row ", row),
                     key.status());
}

Key KeyColumn::operator[](int64_t row) const {
  const absl::StatusOr<std::string_view> key = ReadCell(row);
  return key.ok() ? Key{*key} : IndexKey(row);
}

absl::Status KeyColumn::CheckDistinct(
    absl::FunctionRef<bool(int64_t)> kept) const {
  const auto name = [&](int64_t row) { return (*this)[row].name; };
  // By hash first, so that sorting seldom touches the table.
  std::vector<std::pair<uint64_t, int64_t>> rows;
  for (int64_t row = 0; row < table_->rows(); ++row) {
    if (kept(row)) rows.emplace_back(HashBytes(name(row)), row);
  }
  std::ranges::sort(rows, [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    return std::pair(name(a.second), a.second) <
           std::pair(name(b.second), b.second);
  });
  std::vector<std::pair<int64_t, int64_t>> repeats;
  for (size_t i = 1; i < rows.size(); ++i) {
    if (rows[i].first == rows[i - 1].first &&
        name(rows[i].second) == name(rows[i - 1].second)) {
      repeats.emplace_back(rows[i - 1].second, rows[i].second);
    }
  }
  if (repeats.empty()) return absl::OkStatus();
  const int64_t total = std::ssize(repeats);
  std::ranges::sort(repeats);
  repeats.resize(std::min(total, kMostListedLines));
  std::vector<std::string> lines;
  lines.reserve(repeats.size());
  for (const auto& [first, second] : repeats) {
    lines.push_back(
        Cat("rows ", first, " and ", second, ": ", Quote(name(first))));
  }
  return BadData("the `key` column ", Quote(field_.leaf.name), " has ",
                 ListLines(total == 1 ? "repeat" : "repeats", lines, total));
}

}  // namespace shapeline::internal::arrow
