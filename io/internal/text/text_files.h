// The files that ReadLines and ReadManifest read, and where their rows are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal {

inline constexpr char kEmptyFiles[] = "files without rows";

struct TextFiles {
  // One file, or those that a glob matches, sorted as ListFiles says.
  static absl::StatusOr<TextFiles> Find(OpenContext& opening,
                                        const std::string& pattern);

  // The folder that holds them all: empty, or with a closing slash.
  std::string folder;
  // Below it.
  std::vector<std::string> names;
};

// Where each row starts.
class RowLines {
 public:
  void StartFile(std::string path);
  void AddRow(int64_t line) { lines_.push_back(line); }

  int64_t size() const { return std::ssize(lines_); }
  int64_t files() const { return std::ssize(paths_); }
  int64_t line(int64_t row) const { return lines_[row]; }
  int64_t file(int64_t row) const;
  // "path:line"
  std::string Name(int64_t row) const;

 private:
  std::vector<std::string> paths_;
  std::vector<int64_t> first_rows_;
  std::vector<int64_t> lines_;
};

}  // namespace shapeline::internal
