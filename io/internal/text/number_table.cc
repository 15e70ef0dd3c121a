#include "shapeline/io/internal/text/number_table.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "shapeline/base/fast_paths.h"
#include "shapeline/base/hash.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/cell_splitter.h"
#include "shapeline/io/internal/text/cell_values.h"
#include "shapeline/io/internal/text/table_header.h"

namespace shapeline::internal {
namespace {

bool IsMissingCell(const std::string& cell) {
  constexpr const char* kWords[] = {"",     "na",   "n/a",  "#n/a", "nan",
                                    "-nan", "null", "none", "?"};
  return std::ranges::any_of(kWords, [&](const char* word) {
    return absl::EqualsIgnoreCase(cell, word);
  });
}

// Whether it looks like a number in any spelling, or like several.
bool IsNumeric(const std::string& cell) {
  Counts unused;
  return ParseNumber(cell, false, unused).ok() ||
         (cell.find_first_not_of("0123456789+-.,eE ") == std::string::npos &&
          cell.find_first_of("0123456789") < cell.find_first_of("eE"));
}

// What the first line says of a table.
struct TableLayout {
  char delimiter = ',';
  std::vector<std::string> names = {};  // Empty without a header.
  int64_t width = 0;                    // Without a header's empty last cells.
  std::vector<int64_t> places = {};     // Of the columns that are read.
};

char DelimiterOf(const std::string& line, const DecodeCsvOptions& options) {
  const bool header = options.header.value_or(true);
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const bool may_be_point = delimiter == ',' && options.decimal_comma &&
                              !header && line.find('"') == std::string::npos;
    if (!may_be_point && CellsOfLine(line, {delimiter}).size() > 1)
      return delimiter;
  }
  if (!header && TrimBlanks(line).find(' ') != std::string_view::npos)
    return ' ';
  return options.decimal_comma ? ';' : ',';
}

// As in a manifest, names let a title be told from the header.
absl::StatusOr<TableLayout> FindNamedColumns(LineReader& lines,
                                             const DecodeCsvOptions& options,
                                             Counts& counts) {
  ReadManifestOptions manifest = {.delimiter = options.delimiter};
  for (const std::string& name : options.columns)
    manifest.columns.push_back({name});
  SL_ASSIGN_OR_RETURN(const TableHeader header,
                      FindHeader(lines, manifest, counts));
  const bool lone = options.delimiter == 0 && header.names.size() == 1;
  return TableLayout{
      lone && options.decimal_comma ? ';' : header.dialect.delimiter,
      header.names, UsedWidth(header.names), header.columns.places};
}

// Columns that are not read by name may differ from file to file. The report
// then shows a count for each order.
std::string FilesWithColumns(const TableLayout& layout) {
  constexpr size_t kMostShown = 8;
  std::vector<std::string> shown;
  uint64_t hash = 0;
  for (const int64_t place : layout.places) {
    if (shown.size() < kMostShown)
      shown.push_back(ShowText(layout.names[place]));
    hash = HashOf(hash, layout.names[place]);
  }
  const size_t more = layout.places.size() - shown.size();
  return Cat(
      "files with the columns ", Join(shown, ", "),
      more == 0 ? "" : Cat(" and ", more, " more (hash ", hash % 1000000, ")"));
}

absl::Status CheckIsHeader(const TableLayout& layout,
                           const DecodeCsvOptions& options) {
  for (const int64_t place : layout.places) {
    const std::string& name = layout.names[place];
    if (!options.header.has_value() && IsNumeric(name)) {
      return BadData(
          "expected the names of columns, but found ", ShowText(name),
          "; set `header` to false if the line is a row, or else to true");
    }
    if (name.empty() && options.positions.empty()) {
      return BadData("column ", place + 1,
                     " has no name, like the index that pandas writes; choose "
                     "the `columns` or `positions` to read");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<TableLayout> ReadFirstLine(const std::string& line,
                                          const DecodeCsvOptions& options) {
  TableLayout layout = {.delimiter = options.delimiter != 0
                                         ? options.delimiter
                                         : DelimiterOf(line, options),
                        .places = options.positions};
  const std::vector<std::string> cells =
      CellsOfLine(line, {layout.delimiter, layout.delimiter != ' '});
  const bool header = options.header.value_or(true);
  layout.width = header ? UsedWidth(cells) : std::ssize(cells);
  if (options.width != kAny && UsedWidth(cells) <= options.width &&
      options.width < layout.width) {
    layout.width = options.width;  // The rows end in delimiters.
  }
  const int64_t needed =
      layout.places.empty() ? 1 : std::ranges::max(layout.places) + 1;
  if (layout.width < needed ||
      (options.width != kAny && layout.width != options.width)) {
    return BadData("expected ",
                   CountOf(std::max(needed, options.width), "column"),
                   ", but found ", layout.width, ": ", ShowText(line),
                   "; see `delimiter` and `skip_lines`");
  }
  if (layout.places.empty()) {
    layout.places.resize(layout.width);
    std::iota(layout.places.begin(), layout.places.end(), 0);
  }
  if (!header) return layout;
  layout.names = cells;
  SL_RETURN_IF_ERROR(CheckIsHeader(layout, options));
  return layout;
}

class NumberRows {
 public:
  NumberRows(LineReader& lines, const DecodeCsvOptions& options,
             TableLayout layout, std::vector<float>& values, Counts& counts,
             bool check_digits)
      : lines_(lines),
        options_(options),
        layout_(std::move(layout)),
        splitter_({layout_.delimiter, layout_.delimiter != ' '}),
        values_(values),
        counts_(counts),
        check_digits_(check_digits),
        fast_(FastPathsEnabled() && !options.decimal_comma) {}

  // Takes the reader's current line, and any more that its quotes span.
  absl::Status Add() {
    if (fast_ && !targets_.empty() && empty_rows_ == 0 && AddPlainRow())
      return absl::OkStatus();
    const int64_t line = lines_.number();
    // With one column, a blank line is an empty cell.
    if (layout_.width > 1 && TrimBlanks(lines_.line()).empty()) {
      counts_.Add(kEmptyRows);
      return absl::OkStatus();
    }
    if (const absl::Status split = Split(); !split.ok()) {
      return WithContext(Cat("line ", line), split);
    }
    const std::vector<std::string>& cells = splitter_.cells();
    if (UsedWidth(cells) == 0) {
      if (empty_rows_++ == 0) first_empty_line_ = line;
      return absl::OkStatus();
    }
    if (cells == layout_.names && !IsNumeric(cells[layout_.places[0]])) {
      counts_.Add("repeated headers left out");
      return absl::OkStatus();
    }
    // Only now is it known that they are within the table.
    for (; empty_rows_ > 0; --empty_rows_) {
      SL_RETURN_IF_ERROR(
          AddCells(first_empty_line_, std::vector<std::string>(layout_.width)));
    }
    SL_RETURN_IF_ERROR(CheckCells(line, cells));
    return AddCells(line, cells);
  }

  absl::StatusOr<Shape> Finish() {
    if (values_.empty()) {
      return BadData(targets_.empty() ? "it has no rows"
                                      : "every row has a missing cell");
    }
    counts_.Add(kEmptyRows, empty_rows_);
    if (!lost_digits_.totals().empty())
      counts_.Add("files with numbers that lost digits as f32");
    const int64_t columns = std::ssize(layout_.places);
    return Shape{std::ssize(values_) / columns, columns};
  }

 private:
  // Most rows are bare numbers, as many as in the first, which are parsed in
  // place. For any other it changes nothing and returns false.
  bool AddPlainRow() {
    const size_t before = values_.size();
    values_.resize(before + layout_.places.size());
    if (ParsePlainRow(&values_[before])) return true;
    values_.resize(before);
    return false;
  }

  bool ParsePlainRow(float* row) {
    const char* at = lines_.line().c_str();
    const char* const end = at + lines_.line().size();
    const char delimiter = layout_.delimiter;
    for (size_t cell = 0; cell < targets_.size(); ++cell) {
      if (cell > 0 && (at == end || *at != delimiter)) return false;
      if (cell > 0) ++at;
      while (*at == ' ') ++at;
      const char* const start = at;
      if (targets_[cell] < 0) {
        for (; at != end && *at != delimiter; ++at) {
          if (*at == '"' || *at == '\t') return false;
        }
        const bool must_be_empty = static_cast<int64_t>(cell) >= layout_.width;
        if (at == start ? delimiter == ' ' : must_be_empty) return false;
        if (cell == 0 && IsTotal({start, at})) return false;
        continue;
      }
      float& value = row[targets_[cell]];
      const std::from_chars_result parsed = std::from_chars(at, end, value);
      if (parsed.ec != std::errc() || !std::isfinite(value)) return false;
      at = parsed.ptr;
      if (check_digits_ && lost_digits_.totals().empty() &&
          !KeepsDigits({start, at}, value))
        return false;
    }
    return at == end;
  }

  static bool IsTotal(std::string_view cell) {
    cell = TrimBlanks(cell);
    return absl::EqualsIgnoreCase({cell.data(), cell.size()}, "total");
  }

  absl::Status Split() {
    using enum CellSplitter::Outcome;
    CellSplitter::Outcome outcome = splitter_.Add(lines_.line());
    const int64_t limit = options_.limits.line_bytes;
    for (int64_t bytes = std::ssize(lines_.line()); outcome == kInQuotes;) {
      SL_ASSIGN_OR_RETURN(const bool more, lines_.Next());
      if (!more) return BadData("it opens a quote that is not closed");
      bytes += std::ssize(lines_.line()) + 1;
      if (bytes > limit) {
        return OverLimit("it opens a quote whose row has too many bytes", limit,
                         "line_bytes");
      }
      outcome = splitter_.Add(lines_.line());
    }
    if (outcome == kComplete) return absl::OkStatus();
    return BadData("a quote stands within a quoted cell; double it");
  }

  // Rows may end in delimiters, but only if all do.
  absl::Status CheckCells(int64_t line, const std::vector<std::string>& cells) {
    const int64_t found = std::ssize(cells);
    const bool first = targets_.empty();
    const bool holds =
        found >= layout_.width && UsedWidth(cells) <= layout_.width;
    if (!holds || (!first && found != std::ssize(targets_))) {
      return BadData(
          "line ", line, ": expected ",
          CountOf(holds ? std::ssize(targets_) : layout_.width, "cell"),
          " between ", Quote({&layout_.delimiter, 1}), ", but found ", found,
          ": ", ShowText(lines_.line()),
          first && layout_.names.size() == 1
              ? ", below the header " + ShowText(layout_.names[0])
              : "",
          first ? "; see `delimiter`, `decimal_comma` and `skip_lines`" : "");
    }
    if (IsTotal(cells[0])) {
      return BadData("line ", line,
                     " looks like a spreadsheet's row of totals; remove it");
    }
    if (!first) return absl::OkStatus();
    first_line_ = line;
    targets_.assign(found, -1);
    for (int64_t i = 0; i < std::ssize(layout_.places); ++i)
      targets_[layout_.places[i]] = i;
    return absl::OkStatus();
  }

  absl::Status AddCells(int64_t line, const std::vector<std::string>& cells) {
    const size_t before = values_.size();
    const bool at_start = targets_.empty() || line == first_line_;
    bool drop = false;
    for (const int64_t place : layout_.places) {
      const std::string& cell = cells[place];
      const bool missing = IsMissingCell(cell);
      const absl::StatusOr<float> value =
          missing ? ForMissing(cell)
                  : ParseNumber(cell, options_.decimal_comma, lost_digits_);
      if (!value.ok()) {
        return BadData("line ", line, ", column ", place + 1,
                       layout_.names.empty()
                           ? ""
                           : " (" + ShowText(layout_.names[place]) + ')',
                       ": ", value.status().message(),
                       !at_start ? ""
                       : missing ? "; if it is not part of the table, see "
                                   "`width` and `skip_lines`"
                                 : "; to leave out text, see `columns`, "
                                   "`header` and `skip_lines`");
      }
      drop = drop || (missing && options_.missing == MissingPolicy::kDropRow);
      values_.push_back(*value);
    }
    if (drop) {
      values_.resize(before);
      counts_.Add("rows with missing cells left out");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<float> ForMissing(const std::string& cell) {
    const size_t columns = layout_.places.size();
    if (options_.missing == MissingPolicy::kError) {
      return BadData(
          cell.empty() ? "the cell is empty" : "the cell is " + ShowText(cell),
          "; set `missing` to fill such cells, or to drop their rows");
    }
    if (options_.missing == MissingPolicy::kDropRow) return 0.0F;
    counts_.Add("missing cells filled");
    if (options_.missing == MissingPolicy::kFill) return options_.fill;
    if (values_.size() >= columns) return values_[values_.size() - columns];
    return BadData(
        "the cell is missing, and has no previous one; choose another "
        "`missing` policy");
  }

  LineReader& lines_;
  const DecodeCsvOptions& options_;
  TableLayout layout_;
  CellSplitter splitter_;
  std::vector<float>& values_;
  Counts& counts_;
  Counts lost_digits_;
  bool check_digits_;
  bool fast_;
  // For each cell of the first row, its column in the result, or -1.
  std::vector<int64_t> targets_;
  int64_t first_line_ = 0;
  // Those since the last row with text.
  int64_t empty_rows_ = 0;
  int64_t first_empty_line_ = 0;
};

}  // namespace

absl::StatusOr<Shape> ReadNumberTable(std::unique_ptr<ByteSource> source,
                                      const DecodeCsvOptions& options,
                                      std::vector<float>& values,
                                      Counts* counts) {
  SL_ASSIGN_OR_RETURN(
      LineReader lines,
      LineReader::Open(std::move(source), options.limits.line_bytes,
                       options.limits.text_bytes));
  do {
    SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) return BadData("it has no rows");
  } while (lines.number() <= options.skip_lines ||
           TrimBlanks(lines.line()).empty());
  Counts unused;
  Counts& counted = counts != nullptr ? *counts : unused;
  counted.Add(kEmptyRows, lines.number() - 1 - options.skip_lines);

  absl::StatusOr<TableLayout> layout =
      options.columns.empty() ? ReadFirstLine(lines.line(), options)
                              : FindNamedColumns(lines, options, counted);
  if (!layout.ok()) {
    return options.columns.empty()
               ? WithContext(Cat("line ", lines.number()), layout.status())
               : layout.status();
  }
  if (counts != nullptr && options.columns.empty() && !layout->names.empty())
    counts->Add(FilesWithColumns(*layout));
  values.clear();
  NumberRows rows(lines, options, *std::move(layout), values, counted,
                  counts != nullptr);
  if (!options.header.value_or(true)) SL_RETURN_IF_ERROR(rows.Add());
  while (true) {
    SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) return rows.Finish();
    SL_RETURN_IF_ERROR(rows.Add());
  }
}

}  // namespace shapeline::internal
