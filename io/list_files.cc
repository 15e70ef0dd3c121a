#include "shapeline/io/list_files.h"

#include <algorithm>
#include <filesystem>
#include <random>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/internal/glob.h"

namespace shapeline {
namespace internal {
namespace {

class PathColumn final : public Column {
 public:
  PathColumn(std::string prefix, StringTable paths)
      : Column(DType::kString),
        prefix_(std::move(prefix)),
        paths_(std::move(paths)) {}

  absl::StatusOr<Shape> Extents(Scratch&, const Visit&) const override {
    return Shape();
  }

  absl::Status Fill(Scratch&, const Visit& visit, const Window&,
                    const MutableTensorRef& out) const override {
    out.As<std::string>()().assign(prefix_).append(paths_[visit.id]);
    return absl::OkStatus();
  }

  void Trace(Scratch&, const Visit& visit, Interval,
             std::vector<std::string>& files) const override {
    files.emplace_back(prefix_).append(paths_[visit.id]);
  }

 private:
  std::string prefix_;
  StringTable paths_;
};

// The parts of the stage's section of an index.
enum Part : uint8_t { kPathText, kPathEnds, kLeftOut, kPatternTail };

struct Found {
  std::string prefix;
  Section section;
  uint64_t freshness = 0;
};

absl::StatusOr<Found> List(Opening& opening, const std::string& pattern,
                           const ListFilesOptions& options, uint64_t stamp) {
  const std::string prefix = FixedPrefix(pattern);
  const auto tell = [&](int64_t found) { opening.Tell(found, 0); };
  SL_ASSIGN_OR_RETURN(const Listing listing,
                      Glob(pattern, options.endings, tell));
  const StringTable table(listing.paths);
  opening.Tell(table.size(), table.size());
  const std::string tail =
      pattern.substr(std::min(prefix.size(), pattern.size()));
  const Section section = {
      stamp,
      {table.text(), table.ends(),
       Blob::Of(std::vector{listing.hidden, listing.other_endings}),
       Blob::Of(std::vector<char>(tail.begin(), tail.end()))}};
  opening.Remember(section, std::nullopt);
  return Found{prefix, section, listing.freshness};
}

// Never asks the file system: what comes before the saved pattern's tail is
// where the corpus is now.
absl::StatusOr<Found> Trust(Opening& opening, const std::string& pattern,
                            uint64_t stamp) {
  const std::optional<Section> section = opening.Recall(stamp, std::nullopt);
  if (section && pattern.ends_with(section->parts[kPatternTail].bytes)) {
    const size_t tail = section->parts[kPatternTail].bytes.size();
    std::string prefix = pattern.substr(0, pattern.size() - tail);
    if (tail == 0 && !prefix.ends_with('/')) prefix += '/';
    if ((prefix.empty() || prefix.ends_with('/')) &&
        prefix.find('*') == std::string::npos) {
      // Nothing is known of the files, so no cached measurement may be used.
      return Found{prefix, *section, std::random_device()()};
    }
  }
  return Invalid(
      "the index ", Quote(opening.options().trusted_index),
      " does not list these files: it was saved for another pattern");
}

absl::StatusOr<Records> OpenListing(Opening& opening,
                                    const std::string& pattern,
                                    const ListFilesOptions& options) {
  opening.NoteLocation(std::filesystem::absolute(pattern).string());
  const uint64_t stamp = HashOf(Join(options.endings, ","));
  SL_ASSIGN_OR_RETURN(const Found found,
                      opening.options().trusted_index.empty()
                          ? List(opening, pattern, options, stamp)
                          : Trust(opening, pattern, stamp));
  const std::vector<Blob>& parts = found.section.parts;
  Records records = {.freshness = found.freshness};
  const StringTable paths(parts[kPathText], parts[kPathEnds]);
  const absl::Span<const int64_t> left_out = parts[kLeftOut].words();
  opening.Count("hidden files and folders left out", left_out[0]);
  opening.Count("files with other endings left out", left_out[1]);

  records.count = paths.size();
  records.order = IdentityOrder(records.count);
  records.columns = {std::make_shared<PathColumn>(found.prefix, paths)};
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

}  // namespace
}  // namespace internal

Dataset ListFiles(const std::string& pattern, const ListFilesOptions& options,
                  Where where) {
  // The pattern is left out of the identity, so that a corpus can move. What it
  // matches is in the data's fingerprint.
  const internal::StageInfo info = {
      .description =
          internal::Cat("ListFiles(", options.field, ": ", pattern, ')'),
      .identity = internal::Cat("ListFiles(", options.field, ')')};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    if (pattern.empty()) return internal::Invalid("the pattern is empty");
    node.spec.fields = {{.name = options.field, .dtype = DType::kString}};
    node.open = [pattern, options](internal::Opening& opening) {
      return internal::OpenListing(opening, pattern, options);
    };
    return absl::OkStatus();
  });
}

}  // namespace shapeline
