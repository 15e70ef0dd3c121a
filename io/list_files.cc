#include "shapeline/io/list_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/internal/glob.h"

namespace shapeline {
namespace internal {
namespace {

struct Paths final : Provenance {
  Paths(std::string prefix, StringTable below)
      : prefix(std::move(prefix)), below(std::move(below)) {}

  void ListFiles(Scratch&, const Visit& visit, Interval,
                 FileList& list) const override {
    list.files.emplace_back(prefix).append(below[visit.id]);
  }
  bool HoldsPaths() const override { return true; }

  std::string prefix;
  StringTable below;
};

class PathColumn final : public Column {
 public:
  explicit PathColumn(const std::shared_ptr<const Paths>& paths)
      : Column(DType::kString, paths), paths_(*paths) {}

  absl::StatusOr<Shape> Extents(Scratch&, const Visit&) const override {
    return Shape();
  }

  absl::Status Fill(Scratch&, const Visit& visit, const Window&,
                    const MutableTensorRef& out) const override {
    out.As<std::string>()()
        .assign(paths_.prefix)
        .append(paths_.below[visit.id]);
    return absl::OkStatus();
  }

 private:
  const Paths& paths_;  // Its provenance.
};

// The parts of the stage's section of an index.
enum Part : uint8_t { kPathText, kPathEnds, kLeftOutCounts, kPatternTail };

// What those counts are of. Format version 1 has the first two.
constexpr std::array kLeftOut = {
    "hidden files and folders left out", "files with other endings left out",
    "pipes, sockets and devices left out", "broken links left out"};

struct Found {
  std::string prefix;
  Section section;
};

absl::StatusOr<Found> List(OpenContext& context, const std::string& pattern,
                           const ListFilesOptions& options, uint64_t stamp) {
  const std::string prefix = FixedPrefix(pattern);
  const auto progress = [&](int64_t found) {
    context.ReportProgress(found, 0);
  };
  SL_ASSIGN_OR_RETURN(const Listing listing,
                      Glob(pattern, options.endings, progress));
  if (!listing.broken_links.empty()) {
    context.Warn(Cat("it left out broken links such as ",
                     Quote(std::ranges::min(listing.broken_links)),
                     "; if one led to a folder, its files are missing"));
  }
  const StringTable table(listing.paths);
  context.ReportProgress(table.size(), table.size());
  const std::string tail =
      pattern.substr(std::min(prefix.size(), pattern.size()));
  return Found{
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
absl::StatusOr<Found> FindInTrustedIndex(OpenContext& context,
                                         const std::string& pattern,
                                         uint64_t stamp) {
  const Section* section = context.index().FindTrusted(context.section_key());
  if (section != nullptr && section->stamp == stamp &&
      section->parts.size() > kPatternTail &&
      pattern.ends_with(section->parts[kPatternTail].bytes)) {
    const size_t tail = section->parts[kPatternTail].bytes.size();
    std::string prefix = pattern.substr(0, pattern.size() - tail);
    if (tail == 0 && !prefix.ends_with('/')) prefix += '/';
    if ((prefix.empty() || prefix.ends_with('/')) &&
        prefix.find('*') == std::string::npos) {
      return Found{prefix, *section};
    }
  }
  return Invalid(
      "the index ", Quote(context.options().trusted_index),
      " does not list these files: it was saved for another pattern");
}

Records PathRecords(const std::string& prefix, const StringTable& paths,
                    const ListFilesOptions& options) {
  Records records;
  records.count = paths.size();
  records.order = IdentityOrder(records.count);
  records.columns = {
      std::make_shared<PathColumn>(std::make_shared<Paths>(prefix, paths))};
  records.fingerprint = paths.Fingerprint();
  records.keys = [paths](int64_t id) {
    return Key{WithoutExtension(paths[id])};
  };
  if (options.key) {
    std::vector<std::string> names(records.count);
    for (int64_t id = 0; id < records.count; ++id) {
      names[id] = options.key(records.keys(id).name);
    }
    const StringTable keys(names);
    records.keys = [keys](int64_t id) { return Key{keys[id]}; };
    records.fingerprint = HashOf(records.fingerprint, keys.Fingerprint());
  }
  return records;
}

absl::StatusOr<Records> OpenListing(OpenContext& context,
                                    const std::string& pattern,
                                    const ListFilesOptions& options) {
  context.index().NarrowCache(std::filesystem::absolute(pattern).string());
  const uint64_t stamp = HashOf(Join(options.endings, ","));
  SL_ASSIGN_OR_RETURN(const Found found,
                      context.options().trusted_index.empty()
                          ? List(context, pattern, options, stamp)
                          : FindInTrustedIndex(context, pattern, stamp));
  const std::vector<Blob>& parts = found.section.parts;
  context.index().Keep(context.section_key(), found.section);
  const StringTable paths(parts[kPathText], parts[kPathEnds]);
  const absl::Span<const int64_t> counts = parts[kLeftOutCounts].words();
  for (size_t i = 0; i < std::min(counts.size(), kLeftOut.size()); ++i) {
    context.Count(kLeftOut[i], counts[i]);
  }

  return PathRecords(found.prefix, paths, options);
}

}  // namespace
}  // namespace internal

Dataset ListFiles(const std::string& pattern, const ListFilesOptions& options,
                  Where where) {
  // The pattern is left out of the identity, so that a corpus can move. What it
  // matches is in the data's fingerprint.
  const internal::StageInfo info = {
      .display = internal::Cat("ListFiles(", options.field, ": ", pattern, ')'),
      .identity = {internal::stage_name::Of("ListFiles", options.field)}};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    if (pattern.empty()) return internal::Invalid("the pattern is empty");
    node.spec.fields = {{.name = options.field, .dtype = DType::kString}};
    node.lineage.keys_may_repeat = options.key != nullptr;
    node.open = [pattern, options](internal::OpenContext& context) {
      return internal::OpenListing(context, pattern, options);
    };
    return absl::OkStatus();
  });
}

Dataset FromFiles(const std::string& folder,
                  const std::vector<std::string>& paths,
                  const FromFilesOptions& options, Where where) {
  const internal::StageInfo info = {
      .display = internal::Cat("FromFiles(", options.field, ": ", paths.size(),
                               " in ", folder.empty() ? "." : folder, ')'),
      .identity = {internal::stage_name::Of("ListFiles", options.field)}};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    std::vector<std::string> sorted = paths;
    std::ranges::sort(sorted, {}, [](const std::string& path) {
      return std::pair(internal::WithoutExtension(path),
                       std::string_view(path));
    });
    node.spec.fields = {{.name = options.field, .dtype = DType::kString}};
    node.lineage.keys_may_repeat = options.key != nullptr;
    node.open = [prefix = folder.empty() || folder.ends_with('/')
                              ? folder
                              : folder + '/',
                 table = internal::StringTable(sorted),
                 options](internal::OpenContext& context) {
      context.index().NarrowCache(
          std::filesystem::absolute(prefix + '.').string());
      return internal::PathRecords(prefix, table, {.key = options.key});
    };
    return absl::OkStatus();
  });
}

}  // namespace shapeline
