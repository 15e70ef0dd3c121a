#include "shapeline/recipes/layouts/labels.h"

#include <algorithm>
#include <memory>
#include <regex>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shapeline/io/list_files.h"
#include "shapeline/recipes/layouts/splits.h"

namespace shapeline::recipes {
namespace {

// More prefixes than this, across class folders, are speakers or recordings.
constexpr int64_t kMostRivalClasses = 50;

// `label_of` gives an empty label for a file that has none.
Reading Labelled(const CorpusPart& part, const std::string& field,
                 const std::function<std::string(const std::string&)>& label_of,
                 const std::string& unlabelled,
                 const std::string& stage = "Label") {
  Reading reading;
  for (const CorpusFile& file : part.files) {
    reading.used.push_back(file.path);
    std::string label = label_of(file.name);
    if (!label.empty()) reading.labels[file.path] = std::move(label);
  }
  const auto look_up =
      [labels =
           std::make_shared<std::map<std::string, std::string>>(reading.labels),
       root = part.listing.root.size(),
       unlabelled](std::string_view path) -> absl::StatusOr<std::string> {
    const auto found = labels->find(std::string(path.substr(root)));
    if (found == labels->end()) return absl::DataLossError(unlabelled);
    return found->second;
  };
  reading.branches = {
      FromFiles(part.listing.root, reading.used, {.field = field})
          .Map(field, look_up, {.into = "label", .name = stage})};
  return reading;
}

std::set<std::string> ClassesOf(const Reading& reading) {
  std::set<std::string> classes;
  for (const auto& [path, label] : reading.labels) classes.insert(Nfc(label));
  return classes;
}

// The folders that hold all files, as an archive's own does. They are no
// classes, unless the training data has such a class.
std::string WrapperOf(const CorpusPart& part) {
  std::string common = FolderOf(part.files.front().name);
  for (const CorpusFile& file : part.files) {
    common = CommonFolder(common, file.name);
  }
  if (part.training == nullptr) return common;
  const std::set<std::string> classes = ClassesOf(*part.training);
  const Strings folders = PartsOf(common);
  const auto known = std::ranges::find_if(
      folders,
      [&](const std::string& name) { return classes.contains(Nfc(name)); });
  return known == folders.end()
             ? common
             : LeadingFolders(common,
                              static_cast<int>(known - folders.begin()));
}

bool HasFoldersIn(const CorpusPart& part, const std::string& wrapper) {
  return std::ranges::any_of(part.files, [&](const CorpusFile& file) {
    return FolderOf(file.name).size() > wrapper.size();
  });
}

// The first folder below `wrapper`, if the file is in one.
std::string TopFolder(const std::string& name, const std::string& wrapper) {
  const size_t end = name.find('/', wrapper.size());
  return end == std::string::npos
             ? ""
             : name.substr(wrapper.size(), end - wrapper.size());
}

// How many classes `label_of` gives, if they cut across the class folders, as
// where each folder is a speaker's; or else 0.
int64_t ClassesAcrossFolders(
    const CorpusPart& part, const std::string& wrapper,
    const std::function<std::string(const std::string&)>& label_of) {
  std::set<std::string> folders;
  std::set<std::string> classes;
  std::set<std::pair<std::string, std::string>> cells;
  for (const CorpusFile& file : part.files) {
    const std::string label = Nfc(label_of(file.name));
    if (label.empty()) return 0;
    folders.insert(TopFolder(file.name, wrapper));
    classes.insert(label);
    cells.emplace(TopFolder(file.name, wrapper), label);
  }
  const bool across = classes.size() >= 2 &&
                      classes.size() <= kMostRivalClasses &&
                      4 * cells.size() >= 3 * classes.size() * folders.size() &&
                      part.files.size() >= 2 * cells.size();
  return across ? std::ssize(classes) : 0;
}

// For ann/happy/1.wav and bob/happy/1.wav, either folder may be the class.
absl::Status CheckInnerFolders(const CorpusPart& part,
                               const std::string& wrapper,
                               const Reading& outer) {
  const auto inner = [&](const std::string& name) {
    const Strings parts = PartsOf(name.substr(wrapper.size()));
    const std::string folder = parts.size() < 3 ? "" : parts[parts.size() - 2];
    return SplitNamed(folder) == SplitName::kNone ? folder : "";
  };
  const int64_t classes = ClassesAcrossFolders(part, wrapper, inner);
  if (classes == 0) return absl::OkStatus();
  const std::string& first = part.files.front().name;
  return Ambiguous(
      Quoted(part.listing.root) +
          " has folders within folders, and either may be the classes",
      {{"--layout folders",
        absl::StrCat("the outer ones: ", ClassesOf(outer).size(),
                     " classes, such as ", Quoted(TopFolder(first, wrapper)))},
       {"--label-pattern '([^/]+)/[^/]+$'",
        absl::StrCat("the inner ones: ", classes, " classes, such as ",
                     Quoted(inner(first)))}});
}

// With --split tenth, the files without the folders of the splits that it
// pools.
std::vector<CorpusFile> WithoutSplitFolders(const CorpusPart& part) {
  if (part.options.split != "tenth" || part.training != nullptr)
    return part.files;
  Strings paths;
  for (const CorpusFile& file : part.files) paths.push_back(file.path);
  const Splits splits =
      FindSplits(part.listing.root, paths, "corpus").value_or(Splits());
  if (splits.empty() || splits.contains(SplitName::kNone)) return part.files;
  std::vector<CorpusFile> pooled;
  for (const auto& [name, split] : splits) {
    // Files that are in no split's folder count as training data.
    if (split.places.empty()) return part.files;
    pooled.insert(pooled.end(), split.files.begin(), split.files.end());
  }
  std::ranges::sort(pooled, {}, &CorpusFile::path);
  return pooled;
}

// "dog.zip/1.wav" is in the folder "dog", but an archive with a number is a
// shard, and says nothing about its files.
std::string WithoutArchive(const std::string& name, bool keep_shards) {
  Strings parts = PartsOf(name);
  const auto archive = std::find_if(parts.begin(), parts.end() - 1, IsArchive);
  if (archive == parts.end() - 1) return name;
  *archive = WithoutArchiveExtension(*archive);
  if (!keep_shards && std::ranges::any_of(*archive, absl::ascii_isdigit))
    parts.erase(archive);
  return absl::StrJoin(parts, "/");
}

// Splits and shards are no classes, unless --layout folders can mean nothing
// else.
CorpusPart WithoutSplitsAndShards(CorpusPart part) {
  CorpusPart pooled = part;
  pooled.files = WithoutSplitFolders(part);
  for (CorpusFile& file : pooled.files)
    file.name = WithoutArchive(file.name, /*keep_shards=*/false);
  if (part.options.layout != "folders" ||
      HasFoldersIn(pooled, WrapperOf(pooled)))
    return pooled;
  for (CorpusFile& file : part.files)
    file.name = WithoutArchive(file.name, /*keep_shards=*/true);
  return part;
}

absl::StatusOr<Reading> ReadClassFolders(const CorpusPart& part,
                                         const std::string& field) {
  std::string wrapper = WrapperOf(part);
  if (!HasFoldersIn(part, wrapper)) {
    if (wrapper.empty()) {
      return absl::NotFoundError("there is no folder for each class");
    }
    wrapper = FolderOf(wrapper.substr(0, wrapper.size() - 1));
  }
  Reading reading = Labelled(
      part, field,
      [&](const std::string& name) { return TopFolder(name, wrapper); },
      "it has no label, being in none of the class folders beside it; move it "
      "into one");
  reading.description = "one folder for each class";
  if (part.training == nullptr && ClassesOf(reading).size() < 2) {
    reading.fit = Fit::kDoubtful;
  } else if (part.Undecided()) {
    if (absl::Status plain = CheckInnerFolders(part, wrapper, reading);
        !plain.ok())
      return plain;
  }
  return reading;
}

absl::StatusOr<Reading> ReadPrefixes(const CorpusPart& part,
                                     const std::string& field) {
  const auto prefix = [](const std::string& path) {
    const std::string name = NameOf(path);
    const size_t end = name.find('_');
    return end == std::string::npos ? "" : name.substr(0, end);
  };
  Reading reading = Labelled(
      part, field, prefix,
      "it has no label; name it LABEL_anything, or give a --label-pattern");
  reading.description = "files named LABEL_anything";
  const int64_t classes = std::ssize(ClassesOf(reading));
  const int64_t files = std::ssize(part.files);
  const bool too_many =
      classes > kMostRivalClasses && 2 * classes > files && part.Undecided();
  if (classes == 0 || too_many) {
    return absl::NotFoundError(absl::StrCat(
        too_many ? absl::StrCat("as LABEL_anything, ", files,
                                " files would have ", classes, " classes")
                 : "no file is named LABEL_anything",
        "; for a label elsewhere in a name such as ",
        Quoted(part.files.front().name), ", give a --label-pattern"));
  }
  if (const std::string wrapper = WrapperOf(part);
      HasFoldersIn(part, wrapper)) {
    if (part.training == nullptr
            ? ClassesAcrossFolders(part, wrapper, prefix) == 0
            : part.training->layout != "names") {
      reading.fit = Fit::kDoubtful;
    }
  } else if (part.training == nullptr && (classes < 2 || files < 2 * classes)) {
    reading.fit = classes < 2 ? Fit::kDoubtful : Fit::kFallback;
  }
  return reading;
}

absl::StatusOr<Reading> ReadByPattern(const CorpusPart& part,
                                      const std::string& field) {
  const std::string& pattern = part.options.label_pattern;
  if (absl::Status valid = CheckLabelPattern(pattern); !valid.ok())
    return valid;
  const std::regex expression(pattern);
  const bool whole_path = pattern.find('/') != std::string::npos;
  const auto search = [&](const std::string& path) {
    const std::string name = whole_path ? path : NameOf(path);
    for (const std::string& text : {WithoutExtension(name), name}) {
      if (std::smatch match; std::regex_search(text, match, expression)) {
        return match.str(1);
      }
    }
    return std::string();
  };
  const std::string flag = "--label-pattern " + ShellWord(pattern);
  Reading reading =
      Labelled(part, field, search,
               "it has no label, as " + flag + " does not match its name",
               "Label " + pattern);
  if (reading.labels.empty()) {
    return absl::NotFoundError(flag + " matches no name, such as " +
                               Quoted(part.files.front().name));
  }
  reading.description = "labels from names, by " + flag;
  return reading;
}

}  // namespace

Layout ClassFolders(const std::string& field) {
  return {"folders", [=](const CorpusPart& part) {
            return ReadClassFolders(WithoutSplitsAndShards(part), field);
          }};
}

Layout ClassesInNames(const std::string& field) {
  return {"names", [=](const CorpusPart& part) {
            return part.options.label_pattern.empty()
                       ? ReadPrefixes(WithoutSplitsAndShards(part), field)
                       : ReadByPattern(part, field);
          }};
}

absl::Status CheckLabelPattern(const std::string& pattern) {
  // The matcher recurses, so a pattern's size is bounded.
  constexpr size_t kLongest = 1000;
  std::string cause =
      "it needs one group in parentheses for the label, as in '_([a-z]+)$'";
  try {
    if (pattern.size() > kLongest) {
      cause = absl::StrCat("it is longer than ", kLongest, " bytes");
    } else if (std::regex(pattern).mark_count() == 1) {
      return absl::OkStatus();
    }
  } catch (const std::regex_error& error) {
    cause =
        absl::StrCat("it is not a valid regular expression: ", error.what());
  }
  return absl::InvalidArgumentError(cause);
}

}  // namespace shapeline::recipes
