#include "shapeline/recipes/layouts/listing.h"

#include <algorithm>
#include <utility>

#include "shapeline/io/list_files.h"
#include "shapeline/recipes/layouts/archives.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/strings.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

void AddReport(const Report& more, Report& report) {
  for (const Report::Count& count : more.counts) {
    const auto same =
        std::ranges::find(report.counts, count.what, &Report::Count::what);
    if (same == report.counts.end()) {
      report.counts.push_back(count);
    } else {
      same->count += count.count;
    }
  }
  report.warnings.insert(report.warnings.end(), more.warnings.begin(),
                         more.warnings.end());
  AddCounts(more.storage, report.storage);
}

}  // namespace

void AddCounts(const StorageCounts& more, StorageCounts& counts) {
  counts.requests += more.requests;
  counts.bytes += more.bytes;
  counts.retries += more.retries;
  counts.waited_seconds += more.waited_seconds;
}

bool IsAboutStorage(const std::string& warning) {
  return warning.starts_with("storage: ");
}

bool HasFolder(const Strings& sorted, const std::string& folder) {
  const auto first = std::ranges::lower_bound(sorted, folder);
  return first != sorted.end() && first->starts_with(folder);
}

bool IsOneFileOverHttp(const Listing& listing) {
  return listing.one_file && !listing.whole_folder &&
         (listing.root.starts_with("http://") ||
          listing.root.starts_with("https://"));
}

bool Listing::Has(const std::string& name) const {
  return std::ranges::binary_search(names, name);
}

absl::StatusOr<Listing> ListCorpus(const std::string& given,
                                   const LoaderOptions& options) {
  Listing listing;
  auto paths =
      LoadColumns(ListFiles(given), {"path"}, options, &listing.report);
  if (!paths.ok()) return paths.status();
  listing.names = std::move(paths->front());
  // The loaders that read these files repeat such warnings.
  std::erase_if(listing.report.warnings, IsAboutStorage);

  const std::string path = WithoutSecrets(given);
  // Where two URLs differ only in their query, the second path gets a suffix.
  const std::string& first = listing.names.front();
  listing.one_file = listing.names.size() == 1 &&
                     (first == path || first.starts_with(path + '#'));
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

absl::StatusOr<ArchiveErrors> EnterArchives(Listing& listing,
                                            const LoaderOptions& options) {
  Strings archives;
  for (const std::string& name : listing.names) {
    if (IsArchive(name) && PlainTarOf(listing, name).empty())
      archives.push_back(listing.root + name);
  }
  if (archives.empty()) return ArchiveErrors();
  std::vector<absl::StatusOr<Listing>> insides(archives.size());
  absl::Status listed = ForEachWithLoader(
      archives, options, [&](size_t i, const LoaderOptions& own) {
        insides[i] = ListCorpus(archives[i] + '/', own);
      });
  if (!listed.ok()) return listed;

  ArchiveErrors errors;
  std::erase_if(listing.names, [&](const std::string& name) {
    return std::ranges::binary_search(archives, listing.root + name);
  });
  // One that was named is the corpus's folder, so keys are as when unpacked.
  if (listing.one_file) listing.root = archives.front() + '/';
  for (size_t i = 0; i < archives.size(); ++i) {
    const absl::StatusOr<Listing>& inside = insides[i];
    if (!inside.ok()) {
      errors[archives[i]] = inside.status();
      continue;
    }
    const std::string folder = inside->root.substr(listing.root.size());
    for (const std::string& name : inside->names)
      listing.names.push_back(folder + name);
    AddReport(inside->report, listing.report);
  }
  std::ranges::sort(listing.names);
  listing.one_file &= listing.names.size() == 1;
  listing.whole_folder = true;
  return errors;
}

}  // namespace shapeline::recipes
