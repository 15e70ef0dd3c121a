#include "shapeline/io/internal/listed_files.h"

#include <algorithm>
#include <array>

#include "shapeline/base/hash.h"
#include "shapeline/storage/internal/glob.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {
namespace {

// What the counts are of. Format version 1 has the first two.
constexpr std::array kLeftOut = {
    "hidden files and folders left out", "files with other endings left out",
    "pipes, sockets and devices left out", "broken links left out"};

absl::StatusOr<ListedFiles> List(OpenContext& context,
                                 const std::string& pattern,
                                 const std::vector<std::string>& extensions,
                                 uint64_t stamp) {
  const auto progress = [&](int64_t found) {
    context.ReportProgress(found, 0);
  };
  SL_ASSIGN_OR_RETURN(const Listing listing,
                      Glob(pattern, extensions, progress));
  if (!listing.broken_links.empty()) {
    context.Warn(Cat("it left out broken links such as ",
                     Quote(std::ranges::min(listing.broken_links)),
                     "; if one led to a folder, its files are missing"));
  }
  const StringTable table(listing.paths);
  context.ReportProgress(table.size(), table.size());
  const std::string& prefix = listing.prefix;
  const std::string tail =
      pattern.substr(std::min(prefix.size(), pattern.size()));
  return ListedFiles{
      prefix,
      {stamp,
       {table.text(), table.ends(),
        Blob::Of(std::vector{listing.hidden, listing.other_extensions,
                             listing.special_files,
                             int64_t{std::ssize(listing.broken_links)}}),
        Blob::Of(std::vector<char>(tail.begin(), tail.end()))}}};
}

// Never asks the file system: what comes before the saved pattern's tail is
// where the corpus is now.
absl::StatusOr<ListedFiles> FindInTrustedIndex(OpenContext& context,
                                               const std::string& pattern,
                                               uint64_t stamp) {
  const Section* section = context.index().FindTrusted(context.section_key());
  if (section != nullptr && section->stamp == stamp &&
      section->parts.size() > ListedFiles::kPatternTail &&
      pattern.ends_with(section->parts[ListedFiles::kPatternTail].bytes)) {
    const size_t tail = section->parts[ListedFiles::kPatternTail].bytes.size();
    std::string prefix = pattern.substr(0, pattern.size() - tail);
    if (tail == 0 && !prefix.ends_with('/')) prefix += '/';
    if ((prefix.empty() || prefix.ends_with('/')) &&
        prefix.find('*') == std::string::npos) {
      return ListedFiles{prefix, *section};
    }
  }
  return Invalid(
      "the index ", Quote(context.options().trusted_index),
      " does not list these files: it was saved for another pattern");
}

}  // namespace

absl::StatusOr<ListedFiles> ListOrFindFiles(
    OpenContext& context, const std::string& pattern,
    const std::vector<std::string>& extensions) {
  const std::string clean = Storage::Current().HideSecrets(pattern);
  context.index().NarrowCache(AbsolutePath(clean));
  const uint64_t stamp = HashOf(Join(extensions, ","));
  SL_ASSIGN_OR_RETURN(ListedFiles listed,
                      context.options().trusted_index.empty()
                          ? List(context, clean, extensions, stamp)
                          : FindInTrustedIndex(context, clean, stamp));
  const absl::Span<const int64_t> counts =
      listed.section.parts[ListedFiles::kLeftOutCounts].words();
  for (size_t i = 0; i < std::min(counts.size(), kLeftOut.size()); ++i) {
    context.Count(kLeftOut[i], counts[i]);
  }
  return listed;
}

void ApplyKeyFunction(const KeyFunction& key, Records& records) {
  if (!key) return;
  std::vector<std::string> names(records.count);
  for (int64_t id = 0; id < records.count; ++id) {
    names[id] = key(records.keys(id).Name());
  }
  const StringTable keys(names);
  records.keys = [keys](int64_t id) { return Key{keys[id]}; };
  records.fingerprint = HashOf(records.fingerprint, keys.Fingerprint());
}

}  // namespace shapeline::internal
