#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "shapeline/base/text.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/cell_splitter.h"
#include "shapeline/io/internal/text/manifest_rows.h"
#include "shapeline/io/internal/text/table_header.h"

namespace shapeline::internal {
namespace {

using Cells = std::vector<std::string>;

constexpr char kRowsOfSeveralLines[] = "rows of several lines";

// The word, and then sums, with gaps below the columns of text.
bool IsTotalsRow(const Cells& cells) {
  if (!absl::EqualsIgnoreCase(cells[0], "total")) return false;
  const auto end = cells.begin() + UsedWidth(cells);
  const auto numeric = [](const std::string& cell) {
    return cell.find_first_not_of("0123456789.,-") == std::string::npos;
  };
  return end > cells.begin() + 1 && std::ranges::count(cells, "") > 0 &&
         std::all_of(cells.begin() + 1, end, numeric);
}

// The text of a cell that is in quotes because it holds some, which are
// doubled.
std::optional<std::string> WithoutDoubledQuotes(std::string_view cell) {
  if (cell.size() < 4 || !cell.starts_with('"') || !cell.ends_with('"')) {
    return std::nullopt;
  }
  std::string text(cell.substr(1, cell.size() - 2));
  const int64_t quotes = std::ranges::count(text, '"');
  const int64_t pairs = absl::StrReplaceAll({{"\"\"", "\""}}, &text);
  if (pairs == 0 || quotes != 2 * pairs) return std::nullopt;
  return text;
}

// Reads the rows below a header.
class TableBody {
 public:
  TableBody(const RowReading& reading, TableHeader header)
      : reading_(reading),
        header_(std::move(header)),
        splitter_(header_.dialect),
        quoted_({header_.dialect.delimiter, true}),
        may_quote_(!reading.options.quotes && !header_.dialect.quotes &&
                   header_.dialect.delimiter != ' ') {}

  absl::Status Read() {
    if (!reading_.options.header) ahead_.push_back(CurrentLine());
    while (true) {
      SL_ASSIGN_OR_RETURN(const bool more, LookAhead(0));
      if (!more) break;
      SL_RETURN_IF_ERROR(ReadRow());
    }
    Flush();
    return absl::OkStatus();
  }

 private:
  static constexpr size_t kVotingRows = 16;

  struct Line {
    int64_t number;
    std::string text;
  };

  struct HeldRow {
    int64_t line;
    bool valid;
    Cells cells;
    std::string text;
  };

  Line CurrentLine() const {
    return {reading_.lines.number(), reading_.lines.line()};
  }

  // Whether there is an `ahead_[index]`, which is at most one past the last.
  absl::StatusOr<bool> LookAhead(size_t index) {
    if (index < ahead_.size()) return true;
    SL_ASSIGN_OR_RETURN(const bool more, reading_.lines.Next());
    if (more) ahead_.push_back(CurrentLine());
    return more;
  }

  absl::Status ReadRow() {
    const Line first = std::move(ahead_.front());
    ahead_.pop_front();
    SL_ASSIGN_OR_RETURN(const bool valid, Split(first));
    std::optional<Cells> unquoted;
    if (may_quote_ && first.text.find('"') != std::string::npos) {
      SL_ASSIGN_OR_RETURN(unquoted, Unquote(first));
    }
    if (unquoted) reading_.counts.Add("rows with quoted cells");
    const Cells& cells = unquoted ? *unquoted : splitter_.cells();
    if (valid && UsedWidth(cells) == 0) {
      reading_.counts.Add(kEmptyRows);
    } else if (valid && cells == header_.names && cells.size() > 1) {
      reading_.counts.Add("repeated headers left out");
    } else if (!voted_) {
      first_rows_.push_back({first.number, valid, cells, first.text});
      if (first_rows_.size() == kVotingRows) Flush();
    } else {
      Take(first.number, valid, cells, first.text);
    }
    return absl::OkStatus();
  }

  // Passes on the first rows, which are held until they can vote on the width.
  void Flush() {
    if (std::exchange(voted_, true)) return;
    std::map<int64_t, int> votes;
    int most = 0;
    for (const HeldRow& row : first_rows_) {
      const int64_t width = std::ssize(row.cells);
      if (row.valid && CouldFit(row.cells) && ++votes[width] > most) {
        most = votes[width];
        width_ = width;
        model_line_ = row.line;
      }
    }
    for (const HeldRow& row : first_rows_)
      Take(row.line, row.valid, row.cells, row.text);
    first_rows_.clear();
  }

  void Take(int64_t line, bool valid, const Cells& cells,
            std::string_view text) {
    row_.line = line;
    row_.fault = valid ? CheckWidth(cells, text)
                       : BadData(
                             "a quote stands within a quoted cell; double it, "
                             "or set `quotes` to false");
    if (row_.fault.ok()) row_.fault = CheckIsRecord(cells);
    row_.cells.resize(header_.columns.places.size());
    for (size_t i = 0; i < row_.cells.size(); ++i) {
      const int64_t place = header_.columns.places[i];
      row_.cells[i] =
          place >= 0 && place < std::ssize(cells) ? cells[place] : "";
    }
    reading_.take(row_);
  }

  int64_t NamedWidth() const {
    return reading_.options.header ? UsedWidth(header_.names)
                                   : std::ssize(header_.names);
  }

  bool CouldFit(const Cells& cells) const {
    return cells.size() == header_.names.size() ||
           (std::ssize(cells) >= NamedWidth() &&
            UsedWidth(cells) <= NamedWidth());
  }

  // False for a row with a stray quote.
  absl::StatusOr<bool> Split(const Line& first) {
    using enum CellSplitter::Outcome;
    LineReader& lines = reading_.lines;
    const int64_t limit = reading_.options.limits.line_bytes;
    CellSplitter::Outcome outcome = splitter_.Add(first.text);
    if (outcome != kInQuotes) return outcome == kComplete;
    for (int64_t bytes = std::ssize(first.text); outcome == kInQuotes;) {
      SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
      if (!more) break;
      bytes += std::ssize(lines.line()) + 1;
      if (bytes > limit) {
        return OverLimit(Cat("line ", first.number,
                             " opens a quote whose row has too many bytes"),
                         limit, "line_bytes");
      }
      outcome = splitter_.Add(lines.line());
    }
    reading_.counts.Add(kRowsOfSeveralLines);
    if (outcome == kComplete) return true;
    // Nobody can tell how many rows it has swallowed.
    return BadData("line ", first.number,
                   " opens a quote that is not closed; close it, or set "
                   "`quotes` to false");
  }

  // Between tabs or bars, quotes are mostly part of the text. But CSV writers
  // quote a cell that holds a quote, a delimiter or a line end, and one file
  // may have both. Gives the row's cells if they were written in that way.
  absl::StatusOr<std::optional<Cells>> Unquote(const Line& first) {
    using enum CellSplitter::Outcome;
    const bool fits = CouldFit(splitter_.cells());
    int rows = fits ? 1 : 0;  // The lines that could be rows of their own.
    size_t taken = 0;
    int64_t bytes = std::ssize(first.text);
    quoted_.Reset();
    CellSplitter::Outcome outcome = quoted_.Add(first.text);
    while (outcome == kInQuotes && rows < 2 &&
           quoted_.cells().size() < header_.names.size()) {
      SL_ASSIGN_OR_RETURN(const bool more, LookAhead(taken));
      if (!more) break;
      const std::string& text = ahead_[taken++].text;
      bytes += std::ssize(text) + 1;
      if (bytes > reading_.options.limits.line_bytes) break;
      rows += CouldFit(CellsOfLine(text, header_.dialect)) ? 1 : 0;
      outcome = quoted_.Add(text);
    }
    if (outcome == kComplete && rows < 2 && (taken > 0 || !fits) &&
        CouldFit(quoted_.cells())) {
      if (taken > 0) reading_.counts.Add(kRowsOfSeveralLines);
      ahead_.erase(ahead_.begin(), ahead_.begin() + taken);
      return quoted_.cells();
    }
    std::optional<Cells> cells;
    for (size_t i = 0; i < splitter_.cells().size(); ++i) {
      std::optional<std::string> text =
          WithoutDoubledQuotes(splitter_.cells()[i]);
      if (!text) continue;
      if (!cells) cells = splitter_.cells();
      (*cells)[i] = *std::move(text);
    }
    return cells;
  }

  // Rows that fit the columns, but would be misread.
  absl::Status CheckIsRecord(const Cells& cells) const {
    if (header_.dialect.delimiter == ' ' && cells.size() > 1 &&
        HasInvisible(cells[0])) {
      return BadData("expected a space or tab after the id, but found ",
                     ShowText(cells[0]));
    }
    if (!IsTotalsRow(cells)) return absl::OkStatus();
    return BadData("it looks like a spreadsheet's row of totals; remove it");
  }

  // Delimiters at the ends of lines are harmless only if all rows have them:
  // in one row, they may as well come from a delimiter in its text.
  absl::Status CheckWidth(const Cells& cells, std::string_view text) {
    const int64_t width = std::ssize(cells);
    const int64_t named = NamedWidth();
    if (width_ == 0 && CouldFit(cells)) {
      width_ = width;
      model_line_ = row_.line;
    }
    const bool padded = width > named && UsedWidth(cells) > named &&
                        width != std::ssize(header_.names);
    if (width == width_ && !padded) return absl::OkStatus();
    const bool like_first = !padded && width_ > named;
    return BadData("expected ", CountOf(like_first ? width_ : named, "cell"),
                   " between ", Quote({&header_.dialect.delimiter, 1}),
                   like_first ? Cat(", as in line ", model_line_) : "",
                   ", but found ", width, ": ", ShowText(text));
  }

  const RowReading& reading_;
  TableHeader header_;
  CellSplitter splitter_;
  CellSplitter quoted_;  // For Unquote, which applies if `may_quote_`.
  bool may_quote_;
  std::deque<Line> ahead_;  // Read, but not yet part of a row.
  ManifestRow row_;
  std::vector<HeldRow> first_rows_;
  bool voted_ = false;
  // That of most of the first rows, and a line that has it.
  int64_t width_ = 0;
  int64_t model_line_ = 0;
};

}  // namespace

absl::Status ReadDelimitedRows(const RowReading& reading) {
  TableHeader header = DeclaredHeader(reading.options, reading.lines.line());
  if (reading.options.header) {
    SL_ASSIGN_OR_RETURN(
        header, FindHeader(reading.lines, reading.options, reading.counts));
  }
  return TableBody(reading, std::move(header)).Read();
}

}  // namespace shapeline::internal
