#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/archives.h"
#include "shapeline/recipes/layouts/choose_layout.h"
#include "shapeline/recipes/layouts/file_tally.h"
#include "shapeline/recipes/layouts/manifest_search.h"
#include "shapeline/recipes/layouts/splits.h"
#include "shapeline/recipes/layouts/summary.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

// What --data or --test names.
struct NamedData {
  std::shared_ptr<Listing> listing;
  // Empty, or the folder of the listing that it is.
  std::string folder = {};
  // Empty, or the manifest that it is.
  std::string manifest = {};
  // Below the listing's root: the files that may be records.
  Strings files = {};
};

std::string FewOf(const std::string& root, const Strings& places) {
  constexpr size_t kMostShown = 3;
  Strings shown;
  for (size_t i = 0; i < std::min(places.size(), kMostShown); ++i) {
    shown.push_back(Quoted(root + places[i]));
  }
  return absl::StrJoin(shown, ", ") +
         (places.size() > kMostShown
              ? absl::StrCat(" and ", places.size() - kMostShown, " more")
              : "");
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

class CorpusReader {
 public:
  CorpusReader(const DataOptions& options, const CorpusKind& kind)
      : options_(options), flags_(options.corpus), kind_(kind) {}

  absl::StatusOr<Corpus> Read() {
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
    // A test set within the corpus is never trained on.
    const bool within = test->listing == data->listing &&
                        test->manifest.empty() &&
                        test->files.size() < data->files.size();
    if (within) {
      std::erase_if(data->files, [&](const std::string& file) {
        return std::ranges::binary_search(test->files, file);
      });
    }

    const Listing& listing = *data->listing;
    const absl::StatusOr<Splits> splits = SplitsOf(*data);
    if (!splits.ok()) return splits.status();
    CorpusPart part = PartOf(*data, *splits, SplitName::kTrain);
    part.apart |= within;
    absl::StatusOr<Reading> train = ReadTrainingPart(part, kind_.layouts);
    if (!train.ok()) {
      const bool only_texts = !kind_.running_text && data->manifest.empty() &&
                              std::ranges::all_of(data->files, MayBeManifest);
      return only_texts && absl::IsNotFound(train.status())
                 ? NoFiles(options_.data, listing)
                 : train.status();
    }
    corpus_.train = *std::move(train);

    absl::Status tested = options_.test.empty()
                              ? FindTestSet(*data, *splits)
                              : ReadNamedTestSet(*test, data->manifest);
    if (!tested.ok()) return tested;
    corpus_.understanding.listing = listing.report.storage;
    Account(part, corpus_.train, corpus_.test ? "for training" : "");
    LeaveOutOtherSplits(listing, *splits);
    tally_.LeaveOutTheRest(listing);
    if (test->listing && test->listing != data->listing) {
      tally_.LeaveOutTheRest(*test->listing);
      AddCounts(test->listing->report.storage, corpus_.understanding.listing);
    }
    tally_.WriteTo(corpus_.understanding);
    WarnOfOverlap(listing, test->listing ? *test->listing : listing);
    if (!corpus_.test && flags_.split == "corpus") {
      return absl::NotFoundError(Quoted(options_.data) +
                                 " has no test set of its own; name one with "
                                 "--test, or use --split tenth");
    }
    return Finish();
  }

 private:
  bool TakesManifests() const {
    return std::ranges::count(kind_.layouts, "manifest", &Layout::name) > 0;
  }

  // Listing a URL leaves its secrets in the listing cache.
  absl::StatusOr<std::string> NamedManifest() const {
    std::string path = WithoutSecrets(flags_.manifest);
    if (path == flags_.manifest) return path;
    const absl::StatusOr<Listing> found =
        ListCorpus(flags_.manifest, options_.loader);
    if (!found.ok()) return found.status();
    return found->one_file ? found->root + found->names.front() : path;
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
      const auto first = std::ranges::lower_bound(listing.names, folder);
      const bool packed = IsPacked(listing, below, folder);
      if (!packed && listing.Has(below)) {
        named.listing = other->listing;
        single = below;
      } else if (!packed && first != listing.names.end() &&
                 first->starts_with(folder)) {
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
      if (!single.empty() && TakesManifests() && MayBeManifest(single)) {
        auto around =
            ListWithArchives(listing->root.empty() ? "." : listing->root, flag);
        if (around.ok()) listing = std::move(around);
      }
      named.listing = std::make_shared<Listing>(*std::move(listing));
    }
    if (!single.empty() && TakesManifests() && MayBeManifest(single)) {
      named.manifest = named.listing->root + std::exchange(single, "");
    }
    named.files = RecordFiles(*named.listing, named.folder, single);
    const bool lists_others =
        TakesManifests() &&
        (!flags_.manifest.empty() ||
         std::ranges::any_of(named.listing->names, MayBeManifest));
    if (named.files.empty() && (!lists_others || !single.empty()))
      return NoFiles(path, *named.listing);
    return named;
  }

  absl::Status NoFiles(const std::string& path, const Listing& listing) const {
    if (absl::Status none = CheckForUnreadArchives(listing, options_.loader);
        !none.ok())
      return none;
    const char* remedy = "";
    if (IsOneFileOverHttp(listing)) {
      remedy =
          "; HTTP cannot list a folder, so name an archive or a local folder "
          "of the files";
    } else if (TakesManifests()) {
      remedy =
          "; if it has only their manifest, give their folder as --data, and "
          "that as --manifest";
    }
    Strings extensions = kind_.extensions;
    if (!kind_.running_text) std::erase(extensions, "txt");
    return absl::NotFoundError(
        absl::StrCat(Quoted(path), " has no file with an extension of ",
                     absl::StrJoin(extensions, ", "), remedy));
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

  absl::StatusOr<Splits> SplitsOf(const NamedData& data) const {
    Strings files = data.files;
    // Texts follow the files that they belong to, so no list of labels founds a
    // split.
    if (!kind_.running_text) {
      std::erase_if(files, [](const std::string& file) {
        return ExtensionOf(file) == "txt";
      });
    }
    absl::StatusOr<Splits> splits =
        FindSplits(data.listing->root, files, flags_.split);
    if (!splits.ok()) return flags_.resuming ? Splits() : splits;
    if (splits->empty() || files.size() == data.files.size()) return splits;
    return FindSplits(data.listing->root, data.files, "corpus");
  }

  CorpusPart PartOf(const NamedData& data, const Splits& splits,
                    SplitName split) const {
    CorpusPart part = {
        .listing = *data.listing,
        .options = flags_,
        .loader = options_.loader,
        .split = split,
        .apart = !splits.empty(),
        .folder = data.folder,
        .manifest = data.manifest,
        .training = split == SplitName::kTrain ? nullptr : &corpus_.train};
    if (splits.contains(split)) part.files = splits.at(split).files;
    for (const std::string& file : splits.empty() ? data.files : Strings()) {
      part.files.push_back({file, file.substr(data.folder.size())});
    }
    return part;
  }

  // The corpus's test set, or else its validation set.
  absl::Status FindTestSet(const NamedData& data, const Splits& splits) {
    Understanding& understood = corpus_.understanding;
    for (const SplitName split : {SplitName::kTest, SplitName::kValidation}) {
      if (splits.empty() ? !corpus_.train.split_by_manifest
                         : !splits.contains(split))
        continue;
      const CorpusPart part = PartOf(data, splits, split);
      absl::StatusOr<Reading> reading = ReadTestPart(part, kind_.layouts);
      if (!reading.ok() && !absl::IsNotFound(reading.status()))
        return reading.status();
      // A corpus's only manifest is trained on, whatever its name.
      if (reading.ok() && reading->used == corpus_.train.used) continue;
      if (!reading.ok() || reading->fit == Fit::kDoubtful) {
        for (const CorpusFile& file :
             splits.empty() ? std::vector<CorpusFile>() : part.files) {
          tally_.LeaveOut(part.listing, file.path,
                          absl::StrCat("of the ", InWords(split),
                                       " set, which lacks labels or partners "
                                       "like those for training"));
        }
        continue;
      }
      understood.split = "corpus";
      understood.split_description =
          absl::StrCat("the corpus's own ", InWords(split), " set");
      if (!splits.empty()) {
        absl::StrAppend(&understood.split_description, ", ",
                        FewOf(part.listing.root, splits.at(split).places));
      }
      corpus_.test = *std::move(reading);
      Account(part, *corpus_.test, "for testing");
      return absl::OkStatus();
    }
    understood.split = "tenth";
    understood.split_description =
        kind_.running_text
            ? "the last tenth of the characters is held out"
            : "a tenth is held out, chosen by a hash of each name";
    return absl::OkStatus();
  }

  absl::Status ReadNamedTestSet(const NamedData& data,
                                const std::string& training_manifest) {
    const Splits splits = SplitsOf(data).value_or(Splits());
    CorpusPart part =
        PartOf(data, splits,
               splits.empty()                      ? SplitName::kNone
               : splits.contains(SplitName::kTest) ? SplitName::kTest
                                                   : SplitName::kValidation);
    part.apart = true;
    absl::StatusOr<Reading> reading = ReadTestPart(part, kind_.layouts);
    // Its rows may be in the manifest that was named for training.
    if (absl::IsNotFound(reading.status()) && part.manifest.empty() &&
        !flags_.manifest.empty()) {
      part.manifest = training_manifest;
      if (auto shared = ReadTestPart(part, kind_.layouts); shared.ok())
        reading = std::move(shared);
    }
    if (!reading.ok()) return reading.status();
    corpus_.understanding.split = "given";
    corpus_.understanding.split_description =
        "--test " + ShellWord(WithoutSecrets(options_.test));
    corpus_.test = *std::move(reading);
    Account(part, *corpus_.test, "for testing");
    LeaveOutOtherSplits(*data.listing, splits);
    return absl::OkStatus();
  }

  void Account(const CorpusPart& part, const Reading& reading,
               const std::string& role) {
    tally_.Use(part.listing, reading, role);
    for (const CorpusFile& file : part.files) {
      if (ExtensionOf(file.path) == "txt" &&
          (reading.layout == "manifest" || IsDocumentation(file.path)))
        continue;
      tally_.LeaveOut(part.listing, file.path, reading.unused);
    }
  }

  void LeaveOutOtherSplits(const Listing& listing, const Splits& splits) {
    for (const auto& [split, found] : splits) {
      const std::string reason =
          split == SplitName::kNone
              ? "in no split"
              : absl::StrCat("of the ", InWords(split),
                             " set, which --test can name");
      for (const CorpusFile& file : found.files) {
        if (split != SplitName::kTrain && !IsDocumentation(file.path))
          tally_.LeaveOut(listing, file.path, reason);
      }
    }
  }

  void WarnOfOverlap(const Listing& train, const Listing& test) {
    if (!corpus_.test) return;
    std::set<std::string> trained;
    for (const std::string& name : corpus_.train.used) {
      if (kind_.running_text || !MayBeManifest(name))
        trained.insert(train.root + name);
    }
    Strings both;
    for (const std::string& name : corpus_.test->used) {
      if (trained.contains(test.root + name)) both.push_back(name);
    }
    if (both.empty()) return;
    corpus_.understanding.warnings.push_back(absl::StrCat(
        "the metrics will be too good, as training also uses ",
        CountOf(std::ssize(both), "test file"), ": ", FewOf(test.root, both)));
  }

  absl::StatusOr<Corpus> Finish() {
    Understanding& understood = corpus_.understanding;
    Reading* const test = corpus_.test ? &*corpus_.test : nullptr;
    UnifySpellings(corpus_.train, test);
    if (!corpus_.train.labels.empty()) {
      if (absl::Status enough = CheckTwoClasses(corpus_.train, options_.data);
          !enough.ok())
        return enough;
    }
    understood.train = {corpus_.train.layout, corpus_.train.description};
    understood.test = test
                          ? Understanding::Part{test->layout, test->description}
                          : understood.train;
    const bool by_characters = kind_.running_text && test == nullptr;
    if (!by_characters) {
      absl::Status counted =
          CountRecords(corpus_.TrainAndTest(), options_.loader, understood);
      if (!counted.ok()) return counted;
    }
    for (std::string& warning : WarningsOfLookalikes(understood.classes))
      understood.warnings.push_back(std::move(warning));
    return std::move(corpus_);
  }

  const DataOptions& options_;
  const CorpusOptions& flags_;
  const CorpusKind& kind_;
  FileTally tally_;
  Corpus corpus_;
};

}  // namespace

absl::StatusOr<Corpus> Understand(const DataOptions& options,
                                  const CorpusKind& kind) {
  return CorpusReader(options, kind).Read();
}

}  // namespace shapeline::recipes
