#include "shapeline/io/internal/text/cell_splitter.h"

#include <algorithm>

#include "shapeline/io/internal/text/line_reader.h"

namespace shapeline::internal {

CellSplitter::CellSplitter(const Dialect& dialect) : dialect_(dialect) {
  csv_init(&parser_, CSV_STRICT);
  csv_set_delim(&parser_, dialect.delimiter);
  csv_set_blk_size(&parser_, 1 << 16);
}

CellSplitter::Outcome CellSplitter::Add(std::string_view line) {
  if (!in_quotes_) {
    SplitPlainly(line);
    // People write quotes within a bare cell, which libcsv would refuse.
    const auto quoted = [](const auto& cell) { return cell.starts_with('"'); };
    if (!dialect_.quotes || std::ranges::none_of(cells_, quoted)) {
      return Outcome::kComplete;
    }
    cells_.clear();
  }
  return ParseQuoted(line);
}

void CellSplitter::Reset() {
  csv_fini(&parser_, nullptr, nullptr, nullptr);
  in_quotes_ = false;
  cells_.clear();
}

void CellSplitter::SplitPlainly(std::string_view line) {
  const bool blanks = dialect_.delimiter == ' ';
  cells_.clear();
  while (true) {
    if (blanks) line = TrimBlanks(line);
    const size_t end = !blanks ? line.find(dialect_.delimiter)
                       : cells_.size() + 1 == dialect_.columns
                           ? std::string_view::npos
                           : line.find_first_of(" \t");
    AddCell(TrimBlanks(line.substr(0, end)));
    if (end == std::string_view::npos) break;
    line.remove_prefix(end + 1);
  }
  // An id with nothing after it, as for an utterance without words.
  if (blanks && cells_.size() + 1 == dialect_.columns) AddCell("");
}

CellSplitter::Outcome CellSplitter::ParseQuoted(std::string_view line) {
  const auto end_cell = [](void* text, size_t size, void* self) {
    static_cast<CellSplitter*>(self)->AddCell({static_cast<char*>(text), size});
  };
  const auto end_row = [](int, void* self) {
    static_cast<CellSplitter*>(self)->in_quotes_ = false;
  };
  in_quotes_ = true;
  for (const std::string_view piece : {line, std::string_view("\n")}) {
    if (csv_parse(&parser_, piece.data(), piece.size(), end_cell, end_row,
                  this) == piece.size()) {
      continue;
    }
    Reset();
    return Outcome::kStrayQuote;
  }
  return in_quotes_ ? Outcome::kInQuotes : Outcome::kComplete;
}

void CellSplitter::AddCell(std::string_view cell) {
  // A line of nothing but delimiters would take many times its size.
  constexpr size_t kMostCells = 1 << 20;
  if (cells_.size() < kMostCells) cells_.emplace_back(cell);
}

std::vector<std::string> CellsOfLine(std::string_view line,
                                     const Dialect& dialect) {
  CellSplitter splitter(dialect);
  return splitter.Add(line) == CellSplitter::Outcome::kComplete
             ? splitter.cells()
             : std::vector<std::string>();
}

int64_t UsedWidth(const std::vector<std::string>& cells) {
  int64_t width = std::ssize(cells);
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

}  // namespace shapeline::internal
