// Text is UTF-8; a file that is not is refused with its line. A byte-order mark
// is dropped, and CRLF and CR are read as LF. A file may be compressed with
// gzip or zstd, whatever its name; limits then apply to the decompressed text.
#pragma once

#include <string>

#include "shapeline/io/read_limits.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

struct ReadTextOptions {
  // Drop the last line's end and any blank lines after it, as for a transcript.
  bool drop_final_line_end = false;
  ReadLimits limits = {};
};

// A path as string[], or a file as u8[bytes] -> string[], the whole file.
OpPtr ReadText(const ReadTextOptions& options = {});

struct ReadLinesOptions {
  std::string field = "text";
  // Leave out lines that hold only white space, and count them. By default
  // only those at the end are, so that parallel files keep in step.
  bool drop_blank = false;
  ReadLimits limits = {};
};

// One string[] record for each line of a file, without its line end. Its key is
// its number, from 1. `path` may be a glob, as for ListFiles: the files are
// then read and numbered as one text. Open reads them into memory.
Dataset ReadLines(const std::string& path, const ReadLinesOptions& options = {},
                  Where where = Where::current());

}  // namespace shapeline
