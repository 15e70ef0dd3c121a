#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shapeline::internal {

struct Dialect {
  char delimiter = ',';
  bool quotes = true;
  // Where the delimiter is ' ': the last of these takes the rest of the line.
  size_t columns = 0;
};

// Cuts lines into cells, and drops the blanks around those without quotes.
class CellSplitter {
 public:
  enum class Outcome : uint8_t {
    kComplete,
    kInQuotes,    // The row goes on in the next line.
    kStrayQuote,  // The row has no cells.
  };

  explicit CellSplitter(const Dialect& dialect);
  CellSplitter(const CellSplitter&) = delete;
  CellSplitter& operator=(const CellSplitter&) = delete;
  ~CellSplitter() { csv_free(&parser_); }

  Outcome Add(std::string_view line);

  // Gives up a row that is not complete.
  void Reset();

  // Of the last row, once it is complete.
  const std::vector<std::string>& cells() const { return cells_; }

 private:
  void SplitPlainly(std::string_view line);
  Outcome ParseQuoted(std::string_view line);
  void AddCell(std::string_view cell);

  Dialect dialect_;
  csv_parser parser_ = {};
  bool in_quotes_ = false;
  std::vector<std::string> cells_;
};

// Empty unless the line is a whole, valid row.
std::vector<std::string> CellsOfLine(std::string_view line,
                                     const Dialect& dialect);

// The cells up to the last that is not empty.
int64_t UsedWidth(const std::vector<std::string>& cells);

}  // namespace shapeline::internal
