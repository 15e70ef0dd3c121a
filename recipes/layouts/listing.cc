#include "shapeline/recipes/layouts/listing.h"

#include <algorithm>
#include <utility>

#include "shapeline/io/list_files.h"
#include "shapeline/recipes/layouts/strings.h"

namespace shapeline::recipes {

bool Listing::Has(const std::string& name) const {
  return std::ranges::binary_search(names, name);
}

absl::StatusOr<Listing> ListCorpus(const std::string& path,
                                   const LoaderOptions& options) {
  Listing listing;
  auto paths = LoadColumns(ListFiles(path), {"path"}, options, &listing.report);
  if (!paths.ok()) return paths.status();
  listing.names = std::move(paths->front());

  const std::string folder = path.ends_with('/') ? path : path + '/';
  listing.root = folder;
  for (const std::string& name : listing.names) {
    if (!name.starts_with(listing.root)) {
      listing.root = CommonFolder(listing.root, name);
    }
  }
  listing.whole_folder = listing.root == folder;
  for (std::string& name : listing.names) name.erase(0, listing.root.size());
  std::ranges::sort(listing.names);
  return listing;
}

}  // namespace shapeline::recipes
