#include "shapeline/recipes/layouts/splits.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace shapeline::recipes {
namespace {

SplitName SplitOfWord(std::string word) {
  using enum SplitName;
  static const std::map<std::string, SplitName> words = {
      {"train", kTrain},      {"training", kTrain},
      {"trainval", kTrain},   {"trn", kTrain},
      {"val", kValidation},   {"valid", kValidation},
      {"dev", kValidation},   {"validation", kValidation},
      {"devel", kValidation}, {"development", kValidation},
      {"test", kTest},        {"testing", kTest},
      {"tst", kTest},         {"eval", kTest},
      {"evaluation", kTest},  {"holdout", kTest},
      {"heldout", kTest}};
  if (word.ends_with("set")) word.resize(word.size() - 3);
  if (word.ends_with("data")) word.resize(word.size() - 4);
  const auto found = words.find(word);
  return found == words.end() ? kNone : found->second;
}

// What a name says beside its split, such as "clean" in "dev-clean".
std::set<std::string> OtherWords(const std::string& name) {
  std::set<std::string> others;
  for (const std::string& word : WordsOf(name)) {
    if (SplitOfWord(word) == SplitName::kNone && !IsNumber(word) &&
        word.size() > 2 && word != "set" && word != "data") {
      others.insert(word);
    }
  }
  return others;
}

// The files by split, and for each split the names that said so.
struct SortedFiles {
  Splits splits;
  std::map<SplitName, std::set<std::string>> names;

  int64_t Count(SplitName split) const {
    const auto found = splits.find(split);
    return found == splits.end() ? 0 : std::ssize(found->second.files);
  }
  int64_t HeldOut() const {
    return Count(SplitName::kValidation) + Count(SplitName::kTest);
  }

  // "train" and "test_tube" are classes, but "train-clean" and "dev-clean" not.
  bool IsSplit() {
    using enum SplitName;
    if (Count(kTrain) == 0 || HeldOut() == 0) return false;
    if (Count(kNone) == 0) return true;
    constexpr size_t kMostCompared = 100;
    const auto others = [&](SplitName split) {
      std::set<std::set<std::string>> sets;
      for (const std::string& name : names[split]) {
        if (sets.size() < kMostCompared) sets.insert(OtherWords(name));
      }
      return sets;
    };
    auto held_out = others(kTest);
    held_out.merge(others(kValidation));
    return std::ranges::any_of(others(kTrain), [&](const auto& train) {
      return std::ranges::any_of(held_out, [&](const auto& test) {
        return std::ranges::includes(train, test);
      });
    });
  }
};

SortedFiles SortByFolders(const Strings& paths) {
  // A folder that holds everything divides nothing, whatever its name.
  std::string common = FolderOf(paths.front());
  for (const std::string& path : paths) common = CommonFolder(common, path);
  SortedFiles sorted;
  std::map<std::string, std::pair<SplitName, int>> known;
  for (const std::string& path : paths) {
    const auto [entry, fresh] = known.try_emplace(FolderOf(path));
    auto& [split, index] = entry->second;
    if (fresh) {
      const Strings parts = PartsOf(path);
      for (index = static_cast<int>(std::ranges::count(common, '/'));
           index + 1 < std::ssize(parts); ++index) {
        split = SplitNamed(parts[index]);
        if (split == SplitName::kNone) continue;
        sorted.names[split].insert(parts[index]);
        Strings& places = sorted.splits[split].places;
        const std::string place = LeadingFolders(path, index + 1);
        if (places.empty() || places.back() != place) places.push_back(place);
        break;
      }
    }
    sorted.splits[split].files.push_back(
        {path, split == SplitName::kNone ? path : WithoutPart(path, index)});
  }
  return sorted;
}

SortedFiles SortByNames(const Strings& paths) {
  SortedFiles sorted;
  for (const std::string& path : paths) {
    const std::string stem = WithoutExtension(NameOf(path));
    const SplitName split = SplitNamed(stem);
    // So that "train_dog_1" has the label "dog".
    const std::string first = TokensOf(stem).front();
    const bool leads = first != stem && SplitNamed(first) != SplitName::kNone;
    SplitFiles& part = sorted.splits[split];
    part.files.push_back(
        {path, leads ? FolderOf(path) + NameOf(path).substr(first.size() + 1)
                     : path});
    if (split == SplitName::kNone) continue;
    sorted.names[split].insert(stem);
    part.places.push_back(path);
  }
  return sorted;
}

absl::Status SplitOrNot(const std::string& root, const std::string& held_out,
                        const std::string& otherwise) {
  return Ambiguous(
      Quoted(root + held_out) + " may be test data, or data like the rest",
      {{"--split corpus", "test on it, and " + otherwise},
       {"--split tenth", "use all files alike, and hold out a tenth"}});
}

// The first file in no split that lies in a folder of its own, as a class
// would.
const CorpusFile* FirstBeside(const std::vector<CorpusFile>& files,
                              const std::string& place) {
  const auto found = std::ranges::find_if(files, [&](const CorpusFile& file) {
    return !place.ends_with('/') || !place.starts_with(FolderOf(file.path));
  });
  return found == files.end() ? nullptr : &*found;
}

// For a corpus with folders for testing but none for training.
absl::StatusOr<Splits> TheRestIsForTraining(const std::string& root,
                                            SortedFiles sorted,
                                            const std::string& choice) {
  using enum SplitName;
  static const Strings unmistakable = {"test", "testing", "val", "validation"};
  Splits& splits = sorted.splits;
  const SplitName held_out = sorted.Count(kTest) > 0 ? kTest : kValidation;
  const std::string place = splits[held_out].places.front();
  if (sorted.Count(kNone) == 0 && sorted.Count(kTest) > 0 &&
      sorted.Count(kValidation) > 0) {
    if (choice != "corpus") {
      return SplitOrNot(
          root, place,
          "train on " + Quoted(root + splits[kValidation].places.front()));
    }
    splits[kTrain] = std::move(splits[kValidation]);
    splits.erase(kValidation);
    return std::move(splits);
  }
  if (sorted.Count(kNone) == 0) return Splits();
  if (choice != "corpus") {
    if (std::ranges::none_of(
            sorted.names[held_out], [](const std::string& name) {
              return Contains(unmistakable, absl::AsciiStrToLower(name));
            })) {
      return Splits();
    }
    return SplitOrNot(root, place, "train on the rest");
  }
  splits[kTrain] = {.files = std::move(splits[kNone].files), .places = {}};
  splits.erase(kNone);
  return std::move(splits);
}

}  // namespace

SplitName SplitNamed(const std::string& name) {
  // As in the WSJ0 mixtures. They are too short to mean that within a name.
  if (name == "tr") return SplitName::kTrain;
  if (name == "cv") return SplitName::kValidation;
  if (name == "tt") return SplitName::kTest;
  for (const std::string& word : WordsOf(name)) {
    const SplitName split = SplitOfWord(word);
    if (split != SplitName::kNone) return split;
  }
  return SplitName::kNone;
}

std::string InWords(SplitName split) {
  return split == SplitName::kTrain  ? "training"
         : split == SplitName::kTest ? "test"
                                     : "validation";
}

absl::StatusOr<Splits> FindSplits(const std::string& root, const Strings& paths,
                                  const std::string& choice) {
  using enum SplitName;
  if (choice == "tenth" || paths.empty()) return Splits();
  SortedFiles sorted = SortByFolders(paths);
  if (sorted.Count(kTrain) == 0 && sorted.HeldOut() > 0) {
    auto rest = TheRestIsForTraining(root, sorted, choice);
    if (!rest.ok() || !rest->empty()) return rest;
  }
  if (!sorted.IsSplit()) {
    sorted = SortByNames(paths);
    // Among many names, a few are bound to hold such words.
    if (!sorted.IsSplit() ||
        (choice.empty() && 2 * sorted.Count(kNone) > std::ssize(paths))) {
      return Splits();
    }
  }
  if (choice.empty() && sorted.Count(kNone) > 0) {
    const std::string& place =
        sorted.splits[sorted.Count(kTest) > 0 ? kTest : kValidation]
            .places.front();
    if (const CorpusFile* other =
            FirstBeside(sorted.splits[kNone].files, place)) {
      return SplitOrNot(
          root, place,
          absl::StrCat("leave out ", CountOf(sorted.Count(kNone), "file"),
                       " in no split, such as ", Quoted(other->path)));
    }
  }
  return std::move(sorted.splits);
}

}  // namespace shapeline::recipes
