#include "shapeline/recipes/named_data.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shapeline/recipes/layouts/archives.h"
#include "shapeline/recipes/layouts/kaldi.h"
#include "shapeline/recipes/layouts/manifest_search.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

bool TakesManifests(const CorpusKind& kind) {
  return std::ranges::count(kind.layouts, "manifest", &Layout::name) > 0;
}

// The archives that the test set was read from are no part of the rest.
void DropArchivesOf(const Listing& test, Listing& data) {
  const auto normal = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).lexically_normal().string();
  };
  std::set<std::string> given;
  for (const std::string& name : test.names)
    given.insert(ArchiveAround(test.root + name));
  given.erase("");
  std::set<std::string> archives;
  for (const std::string& path : given) archives.insert(normal(path));
  std::erase_if(data.names, [&](const std::string& name) {
    return IsArchive(name) && archives.contains(normal(data.root + name));
  });
}

class DataLister {
 public:
  DataLister(const DataOptions& options, const CorpusKind& kind,
             FileTally& tally)
      : options_(options), flags_(options.corpus), kind_(kind), tally_(tally) {}

  absl::StatusOr<NamedSets> ListBoth() {
    absl::StatusOr<NamedData> data = List(options_.data, nullptr);
    if (!data.ok()) return data.status();
    const bool is_manifest = !data->manifest.empty();
    if (!flags_.manifest.empty()) {
      const absl::StatusOr<std::string> manifest = NamedManifest();
      if (!manifest.ok()) return manifest.status();
      data->manifest = *manifest;
    }
    absl::StatusOr<NamedData> test = NamedData();
    if (!options_.test.empty()) test = List(options_.test, &*data);
    if (!test.ok()) return test.status();
    if (test->listing && test->listing != data->listing) {
      DropArchivesOf(*test->listing, *data->listing);
      absl::Status clear =
          AccountForArchives(*test->listing, "--test", !test->manifest.empty());
      if (!clear.ok()) return clear;
    }
    if (absl::Status clear =
            AccountForArchives(*data->listing, "--data", is_manifest);
        !clear.ok())
      return clear;
    return NamedSets{*std::move(data), *std::move(test)};
  }

  absl::StatusOr<NamedData> ListValidation(const NamedData& data) {
    absl::StatusOr<NamedData> named = List(options_.validation, &data);
    if (!named.ok() || named->listing == data.listing) return named;
    absl::Status clear = AccountForArchives(*named->listing, "--validation",
                                            !named->manifest.empty());
    if (!clear.ok()) return clear;
    return named;
  }

 private:
  // Listing a URL leaves its secrets in the listing cache.
  absl::StatusOr<std::string> NamedManifest() const {
    std::string path = WithoutSecrets(flags_.manifest);
    if (path == flags_.manifest) return path;
    const absl::StatusOr<Listing> found =
        ListCorpus(flags_.manifest, options_.loader);
    if (!found.ok()) return found.status();
    return found->one_file ? found->root + found->names.front() : path;
  }

  // Whether the recipe reads Kaldi folders, and no flag asks for another
  // layout.
  bool TakesKaldi() const {
    return std::ranges::count(kind_.layouts, kKaldiLayout, &Layout::name) > 0 &&
           (flags_.layout.empty() || flags_.layout == kKaldiLayout) &&
           (flags_.manifest + flags_.file_column + flags_.label_column).empty();
  }

  bool MayBeRecord(const std::string& name) const {
    if (!kind_.running_text)
      return ExtensionOf(name) != "txt" &&
             Contains(kind_.extensions, ExtensionOf(name));
    return Contains(kind_.extensions, ExtensionOf(Uncompressed(name))) &&
           !IsDocumentation(name);
  }

  // A manifest that was named says which of the files around it are meant.
  absl::Status AccountForArchives(const Listing& listing,
                                  const std::string& flag, bool is_manifest) {
    if (is_manifest) return absl::OkStatus();
    const absl::Status status = LeaveOutArchives(
        listing, flag,
        [&](const std::string& name) { return MayBeRecord(name); },
        options_.loader, tally_);
    return flags_.resuming && absl::IsFailedPrecondition(status)
               ? absl::OkStatus()
               : status;
  }

  // Whether the file or folder has archives, but no records outside them.
  bool IsPacked(const Listing& listing, const std::string& file,
                const std::string& folder) const {
    bool archives = false;
    for (const std::string& name : listing.names) {
      if (name != file && !name.starts_with(folder)) continue;
      if (MayBeRecord(name)) return false;
      archives |= IsArchive(name);
    }
    return archives;
  }

  // Archives beside loose records are left to AccountForArchives.
  absl::StatusOr<Listing> ListWithArchives(const std::string& path,
                                           const std::string& flag) const {
    absl::StatusOr<Listing> listing = ListCorpus(path, options_.loader);
    if (!listing.ok() ||
        std::ranges::any_of(listing->names, [&](const std::string& name) {
          return MayBeRecord(name);
        })) {
      return listing;
    }
    if (absl::Status distinct = CheckArchiveNames(*listing, flag);
        !distinct.ok())
      return distinct;
    const absl::StatusOr<ArchiveErrors> errors =
        EnterArchives(*listing, options_.loader);
    if (!errors.ok()) return errors.status();
    if (!errors->empty()) return errors->begin()->second;
    return listing;
  }

  // `other` is what was listed before, and may hold this too.
  absl::StatusOr<NamedData> List(const std::string& given,
                                 const NamedData* other) const {
    const std::string path = WithoutSecrets(given);
    if (TakesKaldi() && NameOf(given) == kKaldiAudioList)
      return List(FolderOf(given).empty() ? "." : FolderOf(given), other);
    const std::string flag = other == nullptr ? "--data" : "--test";
    NamedData named;
    std::string single;
    if (other != nullptr && other->listing->whole_folder &&
        (path + '/').starts_with(other->listing->root)) {
      const Listing& listing = *other->listing;
      std::string below =
          path.substr(std::min(path.size(), listing.root.size()));
      // Otherwise the same files would be trained on under their other name.
      if (std::string tar = PlainTarOf(listing, below); !tar.empty())
        below = std::move(tar);
      const std::string folder =
          below.empty() || below.ends_with('/') ? below : below + '/';
      const bool packed = IsPacked(listing, below, folder);
      if (!packed && listing.Has(below)) {
        named.listing = other->listing;
        single = below;
      } else if (!packed && HasFolder(listing.names, folder)) {
        named = {other->listing, folder};
      }
    }
    if (!named.listing) {
      absl::StatusOr<Listing> listing = ListWithArchives(given, flag);
      if (!listing.ok()) return listing.status();
      // A test set's only folder may be its class.
      if (other == nullptr) EnterOnlyFolder(*listing);
      if (listing->one_file) single = listing->names.front();
      // A manifest's files lie around it, if its folder can be listed at all.
      if (!single.empty() && TakesManifests(kind_) && MayBeManifest(single)) {
        auto around =
            ListWithArchives(listing->root.empty() ? "." : listing->root, flag);
        if (around.ok()) listing = std::move(around);
      }
      named.listing = std::make_shared<Listing>(*std::move(listing));
    }
    if (!single.empty() && TakesManifests(kind_) && MayBeManifest(single)) {
      named.manifest = named.listing->root + std::exchange(single, "");
    }
    if (TakesKaldi() && single.empty() && named.manifest.empty())
      named.files = KaldiAudioLists(*named.listing, named.folder);
    if (named.files.empty())
      named.files = RecordFiles(*named.listing, named.folder, single);
    const bool lists_others =
        TakesManifests(kind_) &&
        (!flags_.manifest.empty() ||
         std::ranges::any_of(named.listing->names, MayBeManifest));
    if (named.files.empty() && (!lists_others || !single.empty()))
      return NoFiles(path, *named.listing, kind_, options_.loader);
    return named;
  }

  Strings RecordFiles(const Listing& listing, const std::string& folder,
                      const std::string& single) const {
    const bool any_extension =
        kind_.running_text && (!single.empty() || !listing.whole_folder);
    Strings files;
    for (const std::string& name :
         single.empty() ? listing.names : Strings{single}) {
      if (name.starts_with(folder) &&
          (any_extension ||
           Contains(
               kind_.extensions,
               ExtensionOf(kind_.running_text ? Uncompressed(name) : name)))) {
        files.push_back(name);
      }
    }
    if (kind_.running_text && !any_extension &&
        !std::ranges::all_of(files, IsDocumentation)) {
      std::erase_if(files, IsDocumentation);
    }
    return files;
  }

  const DataOptions& options_;
  const CorpusOptions& flags_;
  const CorpusKind& kind_;
  FileTally& tally_;
};

}  // namespace

absl::StatusOr<NamedSets> ListNamedSets(const DataOptions& options,
                                        const CorpusKind& kind,
                                        FileTally& tally) {
  return DataLister(options, kind, tally).ListBoth();
}

absl::StatusOr<NamedData> ListValidationSet(const DataOptions& options,
                                            const CorpusKind& kind,
                                            const NamedData& data) {
  FileTally not_shown;
  return DataLister(options, kind, not_shown).ListValidation(data);
}

absl::Status NoFiles(const std::string& path, const Listing& listing,
                     const CorpusKind& kind, const LoaderOptions& options) {
  if (absl::Status none = CheckForUnreadArchives(listing, options); !none.ok())
    return none;
  const char* remedy = "";
  if (IsOneFileOverHttp(listing)) {
    remedy =
        "; HTTP cannot list a folder, so name an archive or a local folder "
        "of the files";
  } else if (TakesManifests(kind)) {
    remedy =
        "; if it has only their manifest, give their folder as --data, and "
        "that as --manifest";
  }
  Strings extensions = kind.extensions;
  if (!kind.running_text) std::erase(extensions, "txt");
  return absl::NotFoundError(
      absl::StrCat(Quoted(path), " has no file with an extension of ",
                   absl::StrJoin(extensions, ", "), remedy));
}

}  // namespace shapeline::recipes
