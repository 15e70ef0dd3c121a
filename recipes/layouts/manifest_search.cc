#include "shapeline/recipes/layouts/manifest_search.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/splits.h"

namespace shapeline::recipes {
namespace {

// Where there are more, as with a .json for each clip, the topmost are tried.
constexpr size_t kMostManifestsTried = 16;

// By the file's name, or else by its folders.
SplitName SplitOfManifest(const std::string& name) {
  const Strings parts = PartsOf(WithoutExtension(Uncompressed(name)));
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (const SplitName split = SplitNamed(*part); split != SplitName::kNone)
      return split;
  }
  return SplitName::kNone;
}

// "trans.txt" for "19/198/19-198.trans.txt".
std::string AllExtensions(const std::string& path) {
  const std::string name = NameOf(path);
  return name.substr(name.find('.') + 1);
}

bool OneForEachFolder(const std::vector<Manifest>& manifests) {
  std::set<std::string> folders;
  return std::ranges::all_of(manifests, [&](const Manifest& manifest) {
    const Manifest& first = manifests.front();
    return folders.insert(FolderOf(manifest.name)).second &&
           AllExtensions(manifest.name) == AllExtensions(first.name) &&
           manifest.columns.file == first.columns.file &&
           manifest.columns.value == first.columns.value;
  });
}

class ManifestSearch {
 public:
  ManifestSearch(const CorpusPart& part, const ManifestFields& fields,
                 const FileIndex& index)
      : part_(part), listing_(part.listing), fields_(fields), index_(index) {}

  absl::StatusOr<Manifest> Named() const {
    const std::string& path = part_.manifest;
    const std::string below = path.starts_with(listing_.root)
                                  ? path.substr(listing_.root.size())
                                  : "";
    const std::string name = listing_.Has(below)  ? below
                             : listing_.Has(path) ? path
                                                  : "";
    return WithColumns({name.empty() ? path : listing_.root + name, name},
                       part_.loader);
  }

  absl::StatusOr<std::vector<Manifest>> Find() const {
    const std::vector<SplitName> likely = LikelySplits();
    std::map<std::pair<bool, int64_t>, std::vector<Manifest>> by_distance;
    for (Manifest& manifest : Candidates()) {
      const auto place = std::ranges::find(likely, manifest.split);
      if (place == likely.end()) continue;
      by_distance[{!manifest.name.starts_with(part_.folder),
                   place - likely.begin()}]
          .push_back(std::move(manifest));
    }
    absl::Status why_not;
    for (auto& [distance, candidates] : by_distance) {
      const auto topmost =
          absl::MakeConstSpan(candidates).subspan(0, kMostManifestsTried);
      auto usable = Usable(topmost, why_not);
      if (!usable.ok() || usable->size() == 1) return usable;
      if (usable->empty()) continue;
      if (!OneForEachFolder(*usable))
        return SeveralManifests(part_, fields_, *usable);
      std::erase_if(candidates, [&](const Manifest& other) {
        return AllExtensions(other.name) != AllExtensions(usable->front().name);
      });
      auto all = Usable(candidates, why_not);
      if (!all.ok() || OneForEachFolder(*all)) return all;
      return SeveralManifests(part_, fields_, *usable);
    }
    why_not.Update(absl::NotFoundError(absl::StrCat(
        "there is no CSV, TSV or JSON Lines file with each file's ",
        fields_.value, "; name one that lies elsewhere with --manifest")));
    return why_not;
  }

 private:
  absl::StatusOr<Manifest> WithColumns(Manifest manifest,
                                       const LoaderOptions& loader) const {
    absl::StatusOr<ManifestColumns> columns = FindColumns(
        manifest.path, fields_, part_, loader, [&](const std::string& cell) {
          return !index_.EndingIn(cell, FolderOf(manifest.name)).empty();
        });
    if (!columns.ok()) return columns.status();
    manifest.columns = *std::move(columns);
    return manifest;
  }

  // The topmost first. A file that is named after a recording is about that
  // one.
  std::vector<Manifest> Candidates() const {
    std::vector<Manifest> all;
    for (const std::string& name : listing_.names) {
      if (!MayBeManifest(name) || IsDocumentation(name)) continue;
      const std::string stem = WithoutExtension(NameOf(name));
      // A competition's sample has the test files, with labels that mean
      // nothing.
      if (Contains(WordsOf(stem), "submission")) continue;
      if (!index_.EndingIn(stem).empty() || stem.ends_with(".gt")) continue;
      all.push_back({listing_.root + name, name,
                     part_.options.split == "tenth" ? SplitName::kNone
                                                    : SplitOfManifest(name)});
    }
    std::ranges::sort(all, {}, [](const Manifest& manifest) {
      return std::tuple(ExtensionOf(manifest.name) == "txt",
                        std::ranges::count(manifest.name, '/'), manifest.name);
    });
    return all;
  }

  // The splits whose manifests may be the part's, the likeliest first.
  std::vector<SplitName> LikelySplits() const {
    using enum SplitName;
    if (part_.split == kNone) return {kTest, kValidation, kNone, kTrain};
    if (part_.split == kTrain && !part_.apart)
      return {kTrain, kNone, kValidation, kTest};
    return {part_.split, kNone};
  }

  // `why_not` gets the reason for the first candidate that is no manifest.
  absl::StatusOr<std::vector<Manifest>> Usable(
      absl::Span<const Manifest> candidates, absl::Status& why_not) const {
    std::vector<absl::StatusOr<Manifest>> tried(candidates.size());
    absl::Status error =
        ForEachWithLoader(PathsOf(candidates), part_.loader,
                          [&](size_t i, const LoaderOptions& loader) {
                            tried[i] = WithColumns(candidates[i], loader);
                          });
    if (!error.ok()) return error;
    std::vector<Manifest> usable;
    for (absl::StatusOr<Manifest>& manifest : tried) {
      if (manifest.ok()) {
        usable.push_back(*std::move(manifest));
      } else if (absl::IsNotFound(manifest.status())) {
        why_not.Update(manifest.status());
      } else {
        error.Update(manifest.status());
      }
    }
    // A list that is plain wins over one in doubt beside it.
    if (usable.empty() ? !error.ok() : IsFatal(error)) return error;
    return usable;
  }

  const CorpusPart& part_;
  const Listing& listing_;
  const ManifestFields& fields_;
  const FileIndex& index_;
};

}  // namespace

Strings PathsOf(absl::Span<const Manifest> manifests) {
  Strings paths;
  for (const Manifest& manifest : manifests) paths.push_back(manifest.path);
  return paths;
}

bool MayBeManifest(const std::string& path) {
  static const Strings extensions = {"csv",  "tsv", "psv",  "jsonl", "ndjson",
                                     "json", "txt", "list", "lst"};
  return Contains(extensions, ExtensionOf(Uncompressed(path)));
}

absl::StatusOr<std::vector<Manifest>> FindManifests(
    const CorpusPart& part, const ManifestFields& fields,
    const FileIndex& index) {
  const ManifestSearch search(part, fields, index);
  if (part.manifest.empty()) return search.Find();
  const absl::StatusOr<Manifest> named = search.Named();
  if (!named.ok()) return named.status();
  return std::vector{*named};
}

absl::Status SeveralManifests(const CorpusPart& part,
                              const ManifestFields& fields,
                              const std::vector<Manifest>& manifests) {
  const bool training = part.training == nullptr;
  std::vector<Choice> choices;
  choices.reserve(manifests.size());
  for (const Manifest& manifest : manifests) {
    choices.push_back(
        {(training ? "--manifest " : "--test ") + ShellWord(manifest.path),
         manifest.columns.Describe(fields)});
  }
  return Ambiguous(absl::StrCat("one manifest is needed for the ",
                                training ? "training" : "test",
                                " data, but there are ", manifests.size()),
                   choices);
}

}  // namespace shapeline::recipes
