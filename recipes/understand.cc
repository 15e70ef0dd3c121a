#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/choose_layout.h"
#include "shapeline/recipes/layouts/file_tally.h"
#include "shapeline/recipes/layouts/manifest_search.h"
#include "shapeline/recipes/layouts/splits.h"
#include "shapeline/recipes/layouts/summary.h"
#include "shapeline/recipes/named_data.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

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

class CorpusReader {
 public:
  CorpusReader(const DataOptions& options, const CorpusKind& kind)
      : options_(options), flags_(options.corpus), kind_(kind) {}

  absl::StatusOr<Corpus> Read() {
    absl::StatusOr<NamedSets> named = ListNamedSets(options_, kind_, tally_);
    if (!named.ok()) return named.status();
    auto& [data, test] = *named;
    // A test set within the corpus is never trained on.
    const bool within = test.listing == data.listing && test.manifest.empty() &&
                        test.files.size() < data.files.size();
    if (within) {
      std::erase_if(data.files, [&](const std::string& file) {
        return std::ranges::binary_search(test.files, file);
      });
    }

    const Listing& listing = *data.listing;
    const absl::StatusOr<Splits> splits = SplitsOf(data);
    if (!splits.ok()) return splits.status();
    CorpusPart part = PartOf(data, *splits, SplitName::kTrain);
    part.apart |= within;
    absl::StatusOr<Reading> train = ReadTrainingPart(part, kind_.layouts);
    if (!train.ok()) {
      const bool only_texts = !kind_.running_text && data.manifest.empty() &&
                              std::ranges::all_of(data.files, MayBeManifest);
      return only_texts && absl::IsNotFound(train.status())
                 ? NoFiles(options_.data, listing, kind_, options_.loader)
                 : train.status();
    }
    corpus_.train = *std::move(train);

    absl::Status tested = options_.test.empty()
                              ? FindTestSet(data, *splits)
                              : ReadNamedTestSet(test, data.manifest);
    if (!tested.ok()) return tested;
    corpus_.understanding.listing = listing.report.storage;
    Account(part, corpus_.train, corpus_.test ? "for training" : "");
    LeaveOutOtherSplits(listing, *splits);
    tally_.LeaveOutTheRest(listing);
    if (test.listing && test.listing != data.listing) {
      tally_.LeaveOutTheRest(*test.listing);
      AddCounts(test.listing->report.storage, corpus_.understanding.listing);
    }
    tally_.WriteTo(corpus_.understanding);
    if (corpus_.test) {
      WarnOfOverlap(listing, test.listing ? *test.listing : listing,
                    *corpus_.test, "test");
    }
    if (!corpus_.test && flags_.split == "corpus") {
      return absl::NotFoundError(Quoted(options_.data) +
                                 " has no test set of its own; name one with "
                                 "--test, or use --split tenth");
    }
    if (absl::Status finished = Finish(); !finished.ok()) return finished;
    if (!options_.validation.empty()) {
      if (absl::Status read = ReadValidationSet(data); !read.ok())
        return AboutValidationData(read);
    }
    return std::move(corpus_);
  }

 private:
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
      if (reading.ok() && reading->used == corpus_.train.used &&
          !reading->split_within_files)
        continue;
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

  // What --test or --validation names.
  struct HeldOutSet {
    Splits splits;
    CorpusPart part;
    Reading reading;
  };

  absl::StatusOr<HeldOutSet> ReadHeldOutSet(
      const NamedData& data, const std::string& training_manifest) const {
    Splits splits = SplitsOf(data).value_or(Splits());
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
    return HeldOutSet{std::move(splits), std::move(part), *std::move(reading)};
  }

  absl::Status ReadNamedTestSet(const NamedData& data,
                                const std::string& training_manifest) {
    absl::StatusOr<HeldOutSet> test = ReadHeldOutSet(data, training_manifest);
    if (!test.ok()) return test.status();
    corpus_.understanding.split = "given";
    corpus_.understanding.split_description =
        "--test " + ShellWord(WithoutSecrets(options_.test));
    corpus_.test = std::move(test->reading);
    Account(test->part, *corpus_.test, "for testing");
    LeaveOutOtherSplits(*data.listing, test->splits);
    return absl::OkStatus();
  }

  absl::Status ReadValidationSet(const NamedData& data) {
    const absl::StatusOr<NamedData> named =
        ListValidationSet(options_, kind_, data);
    if (!named.ok()) return named.status();
    absl::StatusOr<HeldOutSet> set = ReadHeldOutSet(*named, data.manifest);
    if (!set.ok()) return set.status();
    WarnOfOverlap(*data.listing, *named->listing, set->reading, "validation");
    UnifySpellings(corpus_.train, &set->reading);
    corpus_.understanding.validation = std::make_shared<const Corpus>(
        Corpus{.train = corpus_.train,
               .test = std::move(set->reading),
               .understanding = {},
               .leaves_out_tenth = !corpus_.test});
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

  // `role` is "test" or "validation".
  void WarnOfOverlap(const Listing& train, const Listing& other,
                     const Reading& held_out, const std::string& role) {
    std::set<std::string> trained;
    for (const std::string& name : corpus_.train.used) {
      if (kind_.running_text || !MayBeManifest(name))
        trained.insert(train.root + name);
    }
    Strings both;
    for (const std::string& name : held_out.used) {
      if (trained.contains(other.root + name)) both.push_back(name);
    }
    if (both.empty()) return;
    corpus_.understanding.warnings.push_back(absl::StrCat(
        "the ", role, " metrics will be too optimistic, as training also uses ",
        CountOf(std::ssize(both), role + " file"), ": ",
        FewOf(other.root, both)));
  }

  absl::Status Finish() {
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
    return absl::OkStatus();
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
  if (options.understood) return *options.understood;
  return CorpusReader(options, kind).Read();
}

absl::Status AboutValidationData(const absl::Status& error) {
  return {error.code(), "cannot use --validation: " +
                            absl::StrReplaceAll(error.message(),
                                                {{"--test", "--validation"}})};
}

}  // namespace shapeline::recipes
