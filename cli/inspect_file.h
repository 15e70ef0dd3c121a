#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/cli/file_kind.h"

namespace shapeline::cli {

// What `scan` learns of one file.
struct FileFacts {
  FileKind kind = FileKind::kOther;
  // What a corpus has a range of, as {"seconds", 1.5}.
  std::vector<std::pair<const char*, double>> sizes = {};
  // What it has a few different ones of, as {"rates", "16000"}.
  std::vector<std::pair<const char*, std::string>> traits = {};
};

struct InspectOptions {
  // Also decode the file, and look for NaN, infinities and absurd magnitudes.
  bool deep = false;
  bool allow_large = false;
};

// The error names the file.
absl::StatusOr<FileFacts> InspectFile(const std::string& path,
                                      const InspectOptions& options);

}  // namespace shapeline::cli
