#include "shapeline/io/internal/text/table_header.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

// The most lines with text that may stand above a header.
constexpr size_t kMostTitleLines = 20;

Dialect DialectFor(char delimiter, const ReadManifestOptions& options) {
  return {delimiter,
          options.quotes.value_or(delimiter == ',' || delimiter == ';'),
          options.header ? 0 : options.columns.size()};
}

auto MeritOf(const TableHeader& header) {
  return std::tuple(header.columns.found, header.names.size());
}

// The line, read in the way that finds most of the declared columns.
TableHeader ReadAsHeader(const LineReader& lines,
                         const ReadManifestOptions& options) {
  const auto read = [&](char delimiter) {
    Dialect dialect = DialectFor(delimiter, options);
    if (!options.quotes && delimiter != ' ') {
      dialect.quotes |= lines.line().find('"') != std::string::npos;
    }
    const std::vector<std::string> names = CellsOfLine(lines.line(), dialect);
    if (!names.empty()) dialect.columns = names.size();
    return TableHeader{
        dialect, names, {options.columns, names}, lines.number()};
  };
  if (options.delimiter != 0) return read(options.delimiter);
  TableHeader best = read(',');
  for (const char delimiter : {'\t', ';', '|'}) {
    TableHeader next = read(delimiter);
    if (MeritOf(next) > MeritOf(best)) best = std::move(next);
  }
  return best;
}

bool StartsJson(std::string_view line) {
  return line == "[" || line.starts_with("[{") || line.starts_with("{\"");
}

using TitleLines = std::vector<std::pair<int64_t, std::string>>;

// A title leaves cells empty. A line that fills all is data out of place.
absl::Status CheckTitle(const TitleLines& title, const TableHeader& header) {
  const auto filled = [](const std::vector<std::string>& cells) {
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

}  // namespace

absl::StatusOr<TableHeader> FindHeader(LineReader& lines,
                                       const ReadManifestOptions& options,
                                       Counts& counts) {
  TitleLines title;
  TableHeader nearest = ReadAsHeader(lines, options);
  for (bool more = true; more && title.size() <= kMostTitleLines;) {
    if (TrimBlanks(lines.line()).empty()) {
      counts.Add(kEmptyRows);
    } else {
      TableHeader header = ReadAsHeader(lines, options);
      if (header.columns.fault.ok() && header.columns.found > 0) {
        SL_RETURN_IF_ERROR(CheckTitle(title, header));
        counts.Add("lines above the header left out", std::ssize(title));
        return header;
      }
      if (!title.empty() && StartsJson(TrimBlanks(lines.line()))) {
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
  // Where all have defaults, none is at fault.
  nearest.columns.fault.Update(BadData("it names none of the columns"));
  return BadData("line ", nearest.line, ": ", nearest.columns.fault.message(),
                 nearest.columns.found > 0
                     ? ""
                     : "; check `columns`, or set `header` and `delimiter`");
}

TableHeader DeclaredHeader(const ReadManifestOptions& options,
                           std::string_view first_line) {
  std::vector<std::string> names;
  names.reserve(options.columns.size());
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

}  // namespace shapeline::internal
