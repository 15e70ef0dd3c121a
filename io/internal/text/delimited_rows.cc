#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "shapeline/base/text.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/cell_splitter.h"
#include "shapeline/io/internal/text/manifest_rows.h"

namespace shapeline::internal {
namespace {

using Cells = std::vector<std::string>;

// The most lines with text that may stand above a header.
constexpr size_t kMostTitleLines = 20;

// The cells up to the last that is not empty.
int64_t UsedWidth(const Cells& cells) {
  int64_t width = std::ssize(cells);
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

Dialect DialectFor(char delimiter, const ReadManifestOptions& options) {
  return {delimiter,
          options.quotes.value_or(delimiter == ',' || delimiter == ';'),
          options.header ? 0 : options.columns.size()};
}

Cells CellsOfLine(std::string_view line, const Dialect& dialect) {
  CellSplitter splitter(dialect);
  return splitter.Add(line) == CellSplitter::Outcome::kComplete
             ? splitter.cells()
             : Cells();
}

struct TableHeader {
  Dialect dialect;
  Cells names;
  ColumnPlaces columns;
  int64_t line = 0;

  auto Merit() const { return std::tuple(columns.found, names.size()); }
};

// The line, read in the way that finds most of the declared columns.
TableHeader ReadAsHeader(const LineReader& lines,
                         const ReadManifestOptions& options) {
  const auto read = [&](char delimiter) {
    Dialect dialect = DialectFor(delimiter, options);
    if (!options.quotes && delimiter != ' ') {
      dialect.quotes |= lines.line().find('"') != std::string::npos;
    }
    const Cells names = CellsOfLine(lines.line(), dialect);
    if (!names.empty()) dialect.columns = names.size();
    return TableHeader{
        dialect, names, {options.columns, names}, lines.number()};
  };
  if (options.delimiter != 0) return read(options.delimiter);
  TableHeader best = read(',');
  for (const char delimiter : {'\t', ';', '|'}) {
    TableHeader next = read(delimiter);
    if (next.Merit() > best.Merit()) best = std::move(next);
  }
  return best;
}

using TitleLines = std::vector<std::pair<int64_t, std::string>>;

// A title leaves cells empty. A line that fills all is data out of place.
absl::Status CheckTitle(const TitleLines& title, const TableHeader& header) {
  const auto filled = [](const Cells& cells) {
    return std::ssize(cells) - std::ranges::count(cells, "");
  };
  for (const auto& [number, text] : title) {
    const int64_t cells = filled(CellsOfLine(text, header.dialect));
    if (cells < 2 || cells < filled(header.names)) continue;
    return BadData("line ", number,
                   " looks like a row, but the header is in line ", header.line,
                   "; move it below the header, or remove it");
  }
  return absl::OkStatus();
}

// Leaves the reader at the header.
absl::StatusOr<TableHeader> FindHeader(const RowReading& reading) {
  LineReader& lines = reading.lines;
  TitleLines title;
  TableHeader nearest = ReadAsHeader(lines, reading.options);
  for (bool more = true; more && title.size() <= kMostTitleLines;) {
    if (TrimBlanks(lines.line()).empty()) {
      reading.counts.Add(kEmptyRows);
    } else {
      TableHeader header = ReadAsHeader(lines, reading.options);
      if (header.columns.fault.ok()) {
        SL_RETURN_IF_ERROR(CheckTitle(title, header));
        reading.counts.Add("lines above the header left out",
                           std::ssize(title));
        return header;
      }
      if (!title.empty() && lines.line().starts_with("{\"")) {
        return BadData("line ", lines.number(), " is JSON, but line ",
                       title[0].first, " is not; remove ",
                       ShowText(title[0].second));
      }
      if (header.columns.found > nearest.columns.found) {
        nearest = std::move(header);
      }
      title.emplace_back(lines.number(), lines.line());
    }
    SL_ASSIGN_OR_RETURN(more, lines.Next());
  }
  return BadData("line ", nearest.line, ": ", nearest.columns.fault.message(),
                 nearest.columns.found > 0
                     ? ""
                     : "; check `columns`, or set `header` and `delimiter`");
}

// For a file that has none.
TableHeader DeclaredHeader(const ReadManifestOptions& options,
                           std::string_view first_line) {
  Cells names;
  for (const ManifestColumn& column : options.columns) {
    names.push_back(column.name);
  }
  TableHeader header = {
      DialectFor(options.delimiter, options), names, {{}, {}}};
  // A text may open a quote, but not every cell of a row.
  if (!options.quotes && options.delimiter != ' ' &&
      first_line.starts_with('"') && first_line.ends_with('"')) {
    header.dialect.quotes |=
        first_line.find(Cat('"', options.delimiter, '"')) !=
        std::string_view::npos;
  }
  header.columns.places.resize(names.size());
  std::iota(header.columns.places.begin(), header.columns.places.end(), 0);
  return header;
}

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

// Reads the rows below a header.
class TableBody {
 public:
  TableBody(const RowReading& reading, TableHeader header)
      : reading_(reading),
        header_(std::move(header)),
        splitter_(header_.dialect) {}

  // From the reader's current line on, which ends up at the row's last.
  absl::Status ReadRow() {
    line_ = reading_.lines.number();
    SL_ASSIGN_OR_RETURN(const bool valid, Split());
    const Cells& cells = splitter_.cells();
    if (valid && UsedWidth(cells) == 0) {
      reading_.counts.Add(kEmptyRows);
    } else if (valid && cells == header_.names && cells.size() > 1) {
      reading_.counts.Add("repeated headers left out");
    } else if (!voted_) {
      first_rows_.push_back({line_, valid, cells, reading_.lines.line()});
      if (first_rows_.size() == kVotingRows) Flush();
    } else {
      Take(line_, valid, cells, reading_.lines.line());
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

 private:
  static constexpr size_t kVotingRows = 16;

  struct HeldRow {
    int64_t line;
    bool valid;
    Cells cells;
    std::string text;
  };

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
      row_.cells[i] = place < std::ssize(cells) ? cells[place] : "";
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
  absl::StatusOr<bool> Split() {
    using enum CellSplitter::Outcome;
    LineReader& lines = reading_.lines;
    const int64_t limit = reading_.options.limits.line_bytes;
    CellSplitter::Outcome outcome = splitter_.Add(lines.line());
    if (outcome != kInQuotes) return outcome == kComplete;
    for (int64_t bytes = std::ssize(lines.line()); outcome == kInQuotes;) {
      SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
      if (!more) break;
      bytes += std::ssize(lines.line()) + 1;
      if (bytes > limit) {
        return OverLimit(
            Cat("line ", line_, " opens a quote whose row has too many bytes"),
            limit, "line_bytes");
      }
      outcome = splitter_.Add(lines.line());
    }
    reading_.counts.Add("rows of several lines");
    if (outcome == kComplete) return true;
    // Nobody can tell how many rows it has swallowed.
    return BadData("line ", line_,
                   " opens a quote that is not closed; close it, or set "
                   "`quotes` to false");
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
  ManifestRow row_;
  int64_t line_ = 0;  // Where the row that is being split starts.
  std::vector<HeldRow> first_rows_;
  bool voted_ = false;
  // That of most of the first rows, and a line that has it.
  int64_t width_ = 0;
  int64_t model_line_ = 0;
};

}  // namespace

absl::Status ReadDelimitedRows(const RowReading& reading) {
  TableHeader header = DeclaredHeader(reading.options, reading.lines.line());
  bool more = true;
  if (reading.options.header) {
    SL_ASSIGN_OR_RETURN(header, FindHeader(reading));
    SL_ASSIGN_OR_RETURN(more, reading.lines.Next());
  }
  TableBody body(reading, std::move(header));
  while (more) {
    SL_RETURN_IF_ERROR(body.ReadRow());
    SL_ASSIGN_OR_RETURN(more, reading.lines.Next());
  }
  body.Flush();
  return absl::OkStatus();
}

}  // namespace shapeline::internal
