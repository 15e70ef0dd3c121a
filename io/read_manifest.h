#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shapeline/io/read_limits.h"
#include "shapeline/io/relative_keys.h"
#include "shapeline/pipeline/dataset.h"

namespace shapeline {

// Nothing is guessed: as text, "null" and "007" stay as they are.
enum class ColumnType : uint8_t {
  kText,     // string[]
  kPath,     // string[], a path that a decoder can open.
  kInteger,  // i64[]
  kNumber,   // f32[], finite. Cells that lose digits are counted.
  // i64[length] and f32[length], from a JSON list, "[1, 2]" or "1 2".
  kIntegerList,
  kNumberList,
};

struct ManifestColumn {
  // As in the header, in any letter case. In JSON, "a.b" is b within a, and
  // "a.0" is the first element of the list a. Without a header, a column that
  // has no name is not read.
  std::string name = {};
  ColumnType type = ColumnType::kText;
  // The field's name, if that is another.
  std::string field = {};
  // For kPath: where the cell goes in the path, as in "wavs/{}.wav".
  std::string pattern = "{}";
  // For kInteger and kIntegerList: the values that can occur.
  std::optional<ValueRange> range = {};
  // The cell for rows in which the column is absent, empty or JSON's null, as
  // in "0.5" or "[]". Each use is counted.
  std::optional<std::string> default_value = {};
};

struct ReadManifestOptions {
  // The ones to read. Without a header, all that the file has, in its order.
  std::vector<ManifestColumn> columns = {};
  // The name of the column that gives each record a key of its own; a path
  // loses its file extension. By default the key is the row's index, over all
  // files.
  std::string key = {};
  bool header = true;
  // By default the header shows it: a tab, comma, semicolon or bar. ' ' stands
  // for any run of blanks, and the last column then takes the rest of the line.
  char delimiter = 0;
  // Whether cells may be in quotes. By default they may between commas and
  // semicolons, and wherever the header's are; elsewhere, only those that hold
  // doubled quotes, the delimiter or a line end.
  std::optional<bool> quotes = {};
  // Numbers are written as 1,5.
  bool decimal_comma = false;
  // The folder that relative paths start from. By default each manifest's.
  std::string root = {};
  ReadLimits limits = {};
  // Makes a record's key from the default one, which `key` describes. Its
  // results must not be empty or repeat. For absolute paths, see
  // KeysRelativeTo.
  KeyFunction key_function = {};
};

// One record for each row of a CSV, TSV, JSON Lines or JSON file, detected by
// content, or of a list without a header:
//
//   ReadManifest("train.csv", {.columns = {{"audio", ColumnType::kPath},
//                                          {"text"}}})
//   ReadManifest("data/text", {.columns = {{"id"}, {"words"}}, .key = "id",
//                              .header = false, .delimiter = ' '})  // Kaldi's
//
// `path` may be a glob, as for ListFiles; each file then has its own header.
// The files are text as in read_text.h. Empty rows and a title above the header
// are left out, and counted. A row that does not fit the columns is a bad
// record.
Dataset ReadManifest(const std::string& path,
                     const ReadManifestOptions& options,
                     Where where = Where::current());

}  // namespace shapeline
