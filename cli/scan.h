#pragma once

#include <string>
#include <vector>

#include "shapeline/cli/commands.h"

namespace shapeline::cli {

struct ScanFlags {
  // Files, folders, archives or globs.
  std::vector<std::string> paths = {};
  bool deep = false;
  int threads = 0;
  bool allow_large = false;
  StorageOptions storage = {};
};

// Bad files are no error, but are listed under "bad".
absl::StatusOr<Json> Scan(const ScanFlags& flags);

}  // namespace shapeline::cli
