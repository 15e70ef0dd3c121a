#include "shapeline/io/list_files.h"

#include <algorithm>
#include <filesystem>
#include <random>
#include <utility>

#include "shapeline/io/internal/glob.h"
#include "shapeline/pipeline/internal/hash.h"
#include "shapeline/pipeline/internal/node.h"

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
enum Part : uint8_t { kPathText, kPathEnds, kLeftOut };

absl::StatusOr<Records> OpenListing(Opening& opening,
                                    const std::string& pattern,
                                    const ListOptions& options) {
  const std::string prefix = FixedPrefix(pattern);
  opening.NoteLocation(std::filesystem::absolute(pattern).string());
  Records records;
  const uint64_t stamp =
      HashOf(pattern.substr(std::min(prefix.size(), pattern.size())),
             Join(options.endings, ","));
  std::optional<Section> section = opening.Recall(stamp, std::nullopt);
  if (!section && !opening.options().trusted_index.empty()) {
    return Invalid("the index ", Quote(opening.options().trusted_index),
                   " does not list these files: it was saved for another "
                   "pattern, or there is no such folder");
  }
  if (section) {
    // Nothing is known of the files, so no cached measurement may be used.
    records.freshness = std::random_device()();
  } else {
    SL_ASSIGN_OR_RETURN(const Listing listing, Glob(pattern, options.endings));
    const StringTable table(listing.paths);
    section = {stamp,
               {table.text(), table.ends(),
                Blob::Of(std::vector{listing.hidden, listing.other_endings})}};
    opening.Remember(*section, std::nullopt);
    records.freshness = listing.freshness;
  }
  const StringTable paths(section->parts[kPathText], section->parts[kPathEnds]);
  const absl::Span<const int64_t> left_out = section->parts[kLeftOut].words();
  opening.Count("hidden files and folders left out", left_out[0]);
  opening.Count("files with other endings left out", left_out[1]);

  records.count = paths.size();
  records.order = IdentityOrder(records.count);
  records.columns = {std::make_shared<PathColumn>(prefix, paths)};
  records.fingerprint = paths.Fingerprint();
  records.keys = [paths](int64_t id) { return Key{WithoutEnding(paths[id])}; };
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

Dataset ListFiles(const std::string& pattern, const ListOptions& options,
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
