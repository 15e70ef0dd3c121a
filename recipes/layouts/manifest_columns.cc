#include "shapeline/recipes/layouts/manifest_columns.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "shapeline/io/read_text.h"
#include "shapeline/recipes/layouts/strings.h"

namespace shapeline::recipes {
namespace {

using IsFile = std::function<bool(const std::string&)>;

// Enough to pass the title that ReadManifest allows above a header.
constexpr int64_t kLinesLookedAt = 24;
// An object with more is a table of its own, and no row.
constexpr size_t kMostJsonKeys = 200;

// The likeliest first.
Strings FileColumnNames(const std::string& field) {
  return {field,
          field + ".path",
          field + "_filepath",
          field + "_path",
          field + "_file",
          field + "_filename",
          "file_name",
          "filename",
          "file_path",
          "filepath",
          "path",
          "file",
          "fname",
          "wav_filename",
          "wav_path",
          "wav",
          "slice_file_name",
          "img_path",
          "img",
          "recording.sources.0.source"};
}

// The likeliest first. Those of one row are equally likely.
std::vector<Strings> ValueColumnNames(const std::string& field) {
  if (field == "label") {
    return {{"label"},
            {"labels", "class", "class_name", "classname", "category",
             "label_name"},
            {"target", "class_id", "classid", "label_id"}};
  }
  return {{"text"},
          {"sentence", "transcript", "transcription", "ground_truth", "words",
           "wrd"},
          {"normalized_text", "text_normalized", "label", "caption"}};
}

// Columns that often stand beside the files, and hold neither labels nor texts.
bool IsNoValue(const std::string& column) {
  static const Strings words = {"duration", "length",  "frames", "size",
                                "rate",     "fold",    "split",  "subset",
                                "set",      "speaker", "id",     "index",
                                "url",      "license", "md",     "sha"};
  return std::ranges::any_of(WordsOf(column), [](const std::string& word) {
    return Contains(words, word);
  });
}

// As ReadManifest compares names.
std::string Loosely(const std::string& name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name),
                             {{" ", "_"}, {"-", "_"}});
}

Strings ColumnsNamed(const Strings& names, const Strings& wanted) {
  Strings found;
  for (const std::string& each : wanted) {
    const auto name = std::ranges::find(names, Loosely(each), Loosely);
    if (Contains(names, each)) {
      found.push_back(each);
    } else if (name != names.end()) {
      found.push_back(*name);
    }
  }
  return found;
}

std::string FirstNamed(const Strings& names, const Strings& wanted) {
  const Strings found = ColumnsNamed(names, wanted);
  return found.empty() ? "" : found.front();
}

// Only good enough to find columns by; ReadManifest reads the rows.
Strings RoughCells(const std::string& line, char delimiter) {
  Strings cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"' && (delimiter == ',' || delimiter == ';'))
      quoted = !quoted;
    if (letter == delimiter && !quoted &&
        (delimiter != ' ' || cells.size() < 2)) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) {
    absl::StripAsciiWhitespace(&cell);
    if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')) {
      cell = cell.substr(1, cell.size() - 2);
    }
  }
  return cells;
}

// The columns of all objects, as "a.0.b" for b in the first element of the list
// a. The text may be cut short, or hold Python's NaN.
Strings JsonKeys(const std::string& text) {
  Strings keys;
  Strings path;  // A key for each open object, and an index for each open list.
  std::string last;
  for (size_t i = text.find('{'); i < text.size(); ++i) {
    if (text[i] == '"') {
      last.clear();
      for (++i; i < text.size() && text[i] != '"'; ++i) {
        if (text[i] == '\\' && i + 1 < text.size()) ++i;
        last += text[i];
      }
    } else if (text[i] == '{' || text[i] == '[') {
      if (std::ssize(path) == ReadLimits().nesting) break;
      path.emplace_back(text[i] == '[' ? "0" : "");
    } else if (text[i] == '}' || text[i] == ']') {
      path.pop_back();
      if (!path.empty()) continue;
      i = std::min(text.find('{', i), text.size()) - 1;
    } else if (text[i] == ':') {
      path.back() = last;
      const std::string key = absl::StrJoin(path, ".");
      std::erase_if(keys, [&](const std::string& outer) {
        return key.starts_with(outer + '.');
      });
      if (!Contains(keys, key)) keys.push_back(key);
      if (keys.size() == kMostJsonKeys) break;
    }
  }
  return keys;
}

// ReadManifest names what stands above the JSON, such as a comment.
bool IsJson(const Strings& lines) {
  const std::string first(absl::StripAsciiWhitespace(lines.front()));
  if (first.starts_with('{') || first.starts_with("[{") || first == "[")
    return true;
  return lines.size() > 1 && (lines[1] == "[" || (lines[1].starts_with("{\"") &&
                                                  lines[1].ends_with('}')));
}

std::optional<ManifestColumns> ByHeader(const Strings& lines,
                                        const Strings& file_names) {
  for (const std::string& line : lines) {
    for (const char delimiter : {'\t', ',', ';', '|'}) {
      ManifestColumns columns = {.names = RoughCells(line, delimiter)};
      columns.file = FirstNamed(columns.names, file_names);
      if (columns.names.size() > 1 && !columns.file.empty()) return columns;
    }
  }
  return std::nullopt;
}

// For a header whose names say nothing, and for a list without one. `row` gets
// the cells that showed it.
std::optional<ManifestColumns> ByCells(const Strings& lines,
                                       const IsFile& is_file, Strings& row) {
  for (const std::string& line : lines) {
    for (const char delimiter : {'\t', '|', ',', ';', ' '}) {
      row = RoughCells(line, delimiter);
      const auto file =
          static_cast<size_t>(std::ranges::find_if(row, is_file) - row.begin());
      if (row.size() < 2 || file == row.size()) continue;
      ManifestColumns columns = {.names = RoughCells(lines.front(), delimiter)};
      if (std::ranges::all_of(lines,
                              [&](const std::string& each) {
                                return each.ends_with(delimiter);
                              }) &&
          row.size() > 2) {
        row.pop_back();
        columns.names.pop_back();
      }
      // A first row whose file is missing still looks like a file's name.
      columns.header =
          delimiter != ' ' && columns.names.size() == row.size() &&
          !columns.names[file].empty() &&
          std::ranges::count(columns.names, "") + 1 < std::ssize(row) &&
          !is_file(columns.names[file]) &&
          columns.names[file].find_first_of("0123456789./") ==
              std::string::npos;
      if (!columns.header) {
        columns.delimiter = delimiter;
        columns.names.clear();
        for (size_t i = 1; i <= row.size(); ++i)
          columns.names.push_back(std::to_string(i));
      }
      columns.file = columns.names[file];
      return columns;
    }
  }
  return std::nullopt;
}

// With `may_rival`, columns of unknown names keep other layouts from being
// taken in silence.
absl::Status ChooseValueColumn(const std::string& path,
                               const std::string& field, const Strings& row,
                               bool may_rival, ManifestColumns& columns) {
  Strings others = columns.names;
  std::erase(others, columns.file);
  std::erase(others, "");
  Strings likely;
  for (const Strings& names : ValueColumnNames(field)) {
    if (likely.empty()) likely = ColumnsNamed(others, names);
  }
  // LJSpeech has an id, a text and that text normalised; VITS has a speaker for
  // the second.
  if (field == "text" && columns.delimiter == '|' && row.size() == 3 &&
      columns.file == "1" && !IsNumber(row[2]) &&
      (row[2].find(' ') != std::string::npos ||
       row[1].find(' ') == std::string::npos)) {
    likely = {"3"};
  }
  columns.by_elimination =
      likely.empty() && others.size() == 1 && !IsNoValue(others.front());
  if (likely.size() == 1 || columns.by_elimination) {
    columns.value = (likely.empty() ? others : likely).front();
    return absl::OkStatus();
  }
  if (others.empty()) {
    return absl::NotFoundError(
        absl::StrCat(Quoted(path), " has no column for the ", field));
  }
  std::vector<Choice> choices;
  for (const std::string& name : likely.empty() ? others : likely) {
    const auto place = static_cast<size_t>(
        std::ranges::find(columns.names, name) - columns.names.begin());
    choices.push_back(
        {absl::StrCat("--", field, "-column ", ShellWord(name)),
         place < row.size() ? "such as " + Quoted(row[place]) : ""});
  }
  absl::Status doubt =
      Ambiguous(absl::StrCat("it is unclear which column of ", Quoted(path),
                             " holds the ", field),
                choices);
  const bool rivals =
      !likely.empty() || (may_rival && !std::ranges::all_of(others, IsNoValue));
  return rivals ? doubt : absl::NotFoundError(doubt.message());
}

}  // namespace

ReadManifestOptions ManifestColumns::Options(const ManifestFields& fields,
                                             ColumnType file_type,
                                             const Strings& more) const {
  ReadManifestOptions options = {
      .key = file, .header = header, .delimiter = delimiter};
  const ManifestColumn file_column = {file, file_type, fields.file};
  const ManifestColumn value_column = {value, ColumnType::kText, fields.value};
  if (header) {
    options.columns = {file_column, value_column};
    for (const std::string& name : more) {
      options.columns.push_back({.name = name, .default_value = ""});
    }
    return options;
  }
  for (const std::string& name : names) {
    options.columns.push_back(name == file    ? file_column
                              : name == value ? value_column
                                              : ManifestColumn());
  }
  return options;
}

std::string ManifestColumns::Describe(const ManifestFields& fields) const {
  const auto show = [&](const std::string& name) {
    return header ? Quoted(name) : name;
  };
  return absl::StrCat("files in column ", show(file), " and the ", fields.value,
                      " in column ", show(value));
}

absl::StatusOr<std::string> FindJsonKey(const std::string& path,
                                        const std::string& objects,
                                        const ManifestFields& fields,
                                        const CorpusPart& part) {
  if (!part.options.label_column.empty()) return part.options.label_column;
  ManifestColumns columns = {.names = JsonKeys(objects)};
  absl::Status chosen = ChooseValueColumn(path, fields.value, {},
                                          /*may_rival=*/false, columns);
  if (!chosen.ok()) return chosen;
  if (!columns.by_elimination) return columns.value;
  return absl::NotFoundError(
      absl::StrCat("if ", Quoted(columns.value), " in ", Quoted(path),
                   " is the ", fields.value, ", add --", fields.value,
                   "-column ", ShellWord(columns.value)));
}

absl::StatusOr<ManifestColumns> FindColumns(const std::string& path,
                                            const ManifestFields& fields,
                                            const CorpusPart& part,
                                            const LoaderOptions& loader,
                                            const IsFile& is_file) {
  // Any folders look like classes, so they must not win over a list of labels
  // by default.
  const bool may_rival =
      fields.value == "label" && part.Undecided() && part.manifest.empty();
  const absl::StatusOr<Strings> lines =
      ReadStrings(ReadLines(path, {.drop_blank = true}).Take(kLinesLookedAt),
                  "text", loader);
  if (!lines.ok()) {
    const bool table = ExtensionOf(Uncompressed(path)).ends_with("sv");
    return IsFatal(lines.status()) || (may_rival && table)
               ? lines.status()
               : absl::NotFoundError(lines.status().message());
  }
  const std::string& file_flag = part.options.file_column;
  const std::string& value_flag = part.options.label_column;
  const Strings file_names =
      file_flag.empty() ? FileColumnNames(fields.file) : Strings{file_flag};

  std::optional<ManifestColumns> found;
  Strings row;
  const std::string first(absl::StripAsciiWhitespace(lines->front()));
  if (IsJson(*lines)) {
    found = {.names = JsonKeys(absl::StrJoin(*lines, "\n"))};
    found->file =
        file_flag.empty() ? FirstNamed(found->names, file_names) : file_flag;
  } else {
    if (!IsNumber(file_flag)) found = ByHeader(*lines, file_names);
    if (!found) found = ByCells(*lines, is_file, row);
  }
  if (!found && is_file(lines->back())) {
    return absl::NotFoundError(
        absl::StrCat(Quoted(path), " names files, but has no column for the ",
                     fields.value));
  }
  if (!found || found->file.empty()) {
    return absl::NotFoundError(
        absl::StrCat("no column of ", Quoted(path), " is known to name the ",
                     fields.file, " files, in ", Quoted(first.substr(0, 200)),
                     "; name one with --file-column"));
  }
  ManifestColumns& columns = *found;
  const auto named = [&](const std::string& flag, std::string& column) {
    // "a.b" is b within a, in JSON.
    const std::string outer = flag.substr(0, flag.find('.'));
    const bool within =
        std::ranges::any_of(columns.names, [&](const std::string& name) {
          return name == outer ||
                 (outer != flag && name.starts_with(outer + '.'));
        });
    column = within ? flag : FirstNamed(columns.names, {flag});
    if (!column.empty()) return absl::OkStatus();
    return absl::NotFoundError(
        absl::StrCat(Quoted(path), " has no column ", Quoted(flag), ", but ",
                     absl::StrJoin(columns.names, ", ")));
  };
  absl::Status status =
      file_flag.empty() ? absl::OkStatus() : named(file_flag, columns.file);
  if (!status.ok()) return status;
  status = value_flag.empty()
               ? ChooseValueColumn(path, fields.value, row, may_rival, columns)
               : named(value_flag, columns.value);
  if (!status.ok()) return status;
  if (columns.file == columns.value) {
    return absl::NotFoundError(
        absl::StrCat("column ", Quoted(columns.file), " of ", Quoted(path),
                     " names the files, so it cannot hold the ", fields.value));
  }
  Strings others = columns.names;
  std::erase(others, columns.value);
  columns.split = FirstNamed(others, {"split", "subset", "set", "partition"});
  columns.offset = FirstNamed(others, {"offset"});
  columns.duration = FirstNamed(others, {"duration"});
  columns.start = FirstNamed(
      others, {"start", "start_time", "start_sec", "begin", "begin_time"});
  return std::move(columns);
}

}  // namespace shapeline::recipes
