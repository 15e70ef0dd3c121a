#include "shapeline/io/internal/text/text_files.h"

#include <algorithm>
#include <utility>

#include "shapeline/storage/internal/glob.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {

absl::StatusOr<TextFiles> TextFiles::Find(OpenContext& opening,
                                          const std::string& given) {
  if (given.empty()) return Invalid("the path is empty");
  const std::string pattern = Storage::Current().HideSecrets(given);
  opening.index().NarrowCache(AbsolutePath(pattern));
  if (pattern.find_first_of("*?[{") == std::string::npos) {
    const size_t name = pattern.rfind('/') + 1;
    return TextFiles{pattern.substr(0, name), {pattern.substr(name)}};
  }
  SL_ASSIGN_OR_RETURN(Listing listing, Glob(pattern, {}));
  opening.Count("hidden files and folders left out", listing.hidden);
  opening.Count("pipes, sockets and devices left out", listing.special_files);
  opening.Count("broken links left out", std::ssize(listing.broken_links));
  return TextFiles{std::move(listing.prefix), std::move(listing.paths)};
}

void RowLines::StartFile(std::string path) {
  paths_.push_back(std::move(path));
  first_rows_.push_back(size());
}

int64_t RowLines::file(int64_t row) const {
  return std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
}

std::string RowLines::Name(int64_t row) const {
  return paths_[file(row)] + ':' + std::to_string(lines_[row]);
}

}  // namespace shapeline::internal
