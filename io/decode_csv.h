#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shapeline/io/read_limits.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

// For a cell that is empty, or NA, N/A, #N/A, NaN, null, None or ? in any
// letter case. Each use is counted.
enum class MissingPolicy : uint8_t {
  kError,     // The file is a bad record.
  kFill,      // It gets the value `fill`.
  kPrevious,  // It gets the value above it. In the first row it is an error.
  kDropRow,   // Its row is left out.
};

struct DecodeCsvOptions {
  // The columns to read, in this order: by their names in the header, in any
  // letter case, or else by their positions from 0. By default all. The others
  // may hold any text.
  std::vector<std::string> columns = {};
  std::vector<int64_t> positions = {};
  // Where all are read: how many each file has. With kAny the axis is a
  // variable, which layers such as Dense do not take.
  int64_t width = kAny;
  // Whether the first line names the columns. By default it must, and one that
  // holds numbers is an error.
  std::optional<bool> header = {};
  // By default the first line shows it: a tab, semicolon, bar or comma, or
  // without a header also blanks. ' ' stands for any run of blanks.
  char delimiter = 0;
  // Numbers are written as 1,5.
  bool decimal_comma = false;
  MissingPolicy missing = MissingPolicy::kError;
  float fill = 0;  // It may be NaN.
  // How many lines at the start are not read.
  int64_t skip_lines = 0;
  ReadLimits limits = {};
};

// A path as string[], or a file as u8[bytes] -> f32[rows, columns], from a
// table of finite numbers:
//
//   ListFiles("sensors/*.csv", {.field = "x"})
//       .Map("x", DecodeCsv({.columns = {"ax", "ay", "az"}}))
//
// It is text as in read_text.h. Open reads each file whole, and so finds every
// bad cell, with its line and column.
OpPtr DecodeCsv(const DecodeCsvOptions& options = {});

}  // namespace shapeline
