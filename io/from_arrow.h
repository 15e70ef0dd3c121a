#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shapeline/io/arrow_interface.h"  // IWYU pragma: export
#include "shapeline/pipeline/dataset.h"

namespace shapeline {

// What becomes of a row with a null in a column, at any depth.
enum class NullPolicy : uint8_t {
  kError,  // A bad record.
  kDrop,   // Dropped, and counted.
  kFill,   // The null becomes 0, false or empty, and the row is counted.
};

struct ArrowColumn {
  // "audio.bytes" is bytes within the struct audio, and "audio" is all of them.
  std::string name = {};
  // The field's name, if that is another. A struct's are "field.bytes" and so
  // on.
  std::string field = {};
  // The field's type, if that is another. float64, decimals, dates and times
  // need one. Numbers are converted by value: to floats they are rounded, and
  // one that does not fit makes a bad record. kString reads a binary as text,
  // and kU8 a string as bytes.
  std::optional<DType> dtype = {};
  // Whether its strings are paths that a decoder can open.
  bool path = false;
  // By default as in FromArrowOptions.
  std::optional<NullPolicy> nulls = {};
  // Fixes the lengths of lists, as {kAny, 80}. Other lengths make a bad record.
  std::optional<Shape> shape = {};
  // Whether lists that are shorter than others in their row, or than `shape`,
  // are filled up and counted. Otherwise they make a bad record.
  bool pad = false;
  // Of integers: the values that can occur.
  std::optional<ValueRange> range = {};
  // Of audio.
  int rate = 0;
};

struct FromArrowOptions {
  // The ones to read, in the order of their fields. By default all.
  std::vector<ArrowColumn> columns = {};
  // A column of strings or integers that gives each record a key of its own. It
  // need not be among `columns`; if it is, as a path, the key loses its file
  // extension. By default the key is the row's index.
  std::string key = {};
  NullPolicy nulls = NullPolicy::kError;
  // The folder that relative paths start from.
  std::string root = {};
  // Any text that changes whenever the table's values do. Open reads all keys,
  // paths, single numbers and lengths, but only a sample of other values. If
  // there are such, the stages that follow enter the index only with a version.
  std::string version = {};
};

// One record for each row of an Arrow table, as pyarrow, Polars and DuckDB
// export it. A number or a string is a scalar, a binary is u8[bytes], each
// level of lists adds an axis, and each member of a struct is a field:
//
//   FromArrow(&stream, {.columns = {{"audio.bytes", "audio"}, {"text"}}})
//
// It always takes the stream over, even if it fails, and marks `*stream` as
// released. Build asks only for the schema. The first Open takes all chunks,
// which every loader then shares without copying them. They are released, on
// any thread, with the last dataset, loader or batch that was made from them.
Dataset FromArrow(ArrowArrayStream* stream,
                  const FromArrowOptions& options = {},
                  Where where = Where::current());

}  // namespace shapeline
