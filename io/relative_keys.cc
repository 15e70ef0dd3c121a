#include "shapeline/io/relative_keys.h"

#include <filesystem>
#include <vector>

#include "shapeline/base/url.h"

namespace shapeline {

KeyFunction KeysRelativeTo(const std::string& folder) {
  const std::string named = folder.empty() ? "." : folder;
  // The keys may name the folder with its symbolic links resolved, or not.
  std::error_code ignored;
  std::vector<std::string> prefixes;
  for (const std::filesystem::path& path :
       {std::filesystem::absolute(named, ignored),
        std::filesystem::canonical(named, ignored)}) {
    if (!path.empty())
      prefixes.push_back((path / "").lexically_normal().string());
  }
  if (!internal::SchemeOf(folder).empty()) {
    prefixes = {internal::Redacted(folder)};
    if (!prefixes[0].ends_with('/')) prefixes[0] += '/';
  }
  return [prefixes](std::string_view key) {
    for (const std::string& prefix : prefixes) {
      if (key.starts_with(prefix))
        return std::string(key.substr(prefix.size()));
    }
    return std::string(key);
  };
}

}  // namespace shapeline
