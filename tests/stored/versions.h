// The folders that releases have stored, for the tests that write and read
// them.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "shapeline/testing/files.h"

namespace shapeline::testing {

// Where the tests of the suite Store write.
inline std::string StoreIn(const TempFolder& otherwise) {
  const char* const given = std::getenv("SHAPELINE_STORE_IN");
  if (given == nullptr) return otherwise.path();
  std::filesystem::create_directories(given);
  return given;
}

// The path of `name` in each version's folder that has it. Throws if none does,
// so that no test passes for want of files.
inline std::vector<std::string> StoredPaths(const std::string& name) {
  std::vector<std::string> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(SHAPELINE_STORED)) {
    if (entry.path().filename().string().starts_with("version") &&
        std::filesystem::exists(entry.path() / name)) {
      paths.push_back(entry.path() / name);
    }
  }
  if (paths.empty()) throw std::runtime_error("no version has stored " + name);
  std::ranges::sort(paths);
  return paths;
}

// Without empty lines. A missing file has none.
inline std::vector<std::string> StoredLines(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

}  // namespace shapeline::testing
