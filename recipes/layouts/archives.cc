#include "shapeline/recipes/layouts/archives.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/manifest_search.h"
#include "shapeline/recipes/layouts/splits.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

// Requires a name.
std::string FolderOfAll(const Strings& names) {
  std::string folder = FolderOf(names.front());
  for (const std::string& name : names) folder = CommonFolder(folder, name);
  return folder;
}

SplitName SplitOfPath(const std::string& path) {
  for (const std::string& part : PartsOf(FolderOf(path))) {
    if (const SplitName split = SplitNamed(part); split != SplitName::kNone)
      return split;
  }
  return SplitName::kNone;
}

class LooseFiles {
 public:
  explicit LooseFiles(const Strings& names) {
    for (const std::string& name : names) {
      const SplitName split = SplitOfPath(name);
      const std::string path = '/' + Nfc(name);
      for (size_t slash = 0; slash != std::string::npos;
           slash = path.find('/', slash + 1)) {
        splits_by_ending_[path.substr(slash + 1)].insert(split);
      }
    }
  }

  // Most are enough, as bad files get removed after unpacking. The archive's
  // own folder may have been renamed, but train/1.wav is not test/1.wav.
  bool Repeat(const std::string& archive, const Strings& members) const {
    const size_t own = FolderOfAll(members).size();
    const auto is_loose = [&](const std::string& member) {
      const auto found = splits_by_ending_.find(Nfc(member.substr(own)));
      if (found == splits_by_ending_.end()) return false;
      const SplitName split = SplitOfPath(archive + '/' + member);
      return split == SplitName::kNone || found->second.contains(split) ||
             found->second.contains(SplitName::kNone);
    };
    return 2 * std::ranges::count_if(members, is_loose) > std::ssize(members);
  }

 private:
  std::map<std::string, std::set<SplitName>> splits_by_ending_;
};

// A shell word that names these files, and none of the sorted `others`.
std::string PatternFor(const std::string& root, const Strings& names,
                       const Strings& others) {
  if (names.size() == 1) return ShellWord(root + names.front());
  const std::string folder = FolderOfAll(names);
  if (!HasFolder(others, folder)) return ShellWord(root + folder);
  std::set<std::string> extensions;
  bool deeper = false;
  for (const std::string& name : names) {
    const std::string stem = IsArchive(name)
                                 ? WithoutArchiveExtension(name)
                                 : WithoutExtension(Uncompressed(name));
    extensions.insert(name.substr(std::min(stem.size() + 1, name.size())));
    deeper |= FolderOf(name) != folder;
  }
  const std::string list = absl::StrJoin(extensions, ",");
  return ShellWord(
      absl::StrCat(root, folder, deeper ? "**/*." : "*.",
                   extensions.size() == 1 ? list : '{' + list + '}'));
}

absl::Status ArchivesOrLooseFiles(const Listing& listing,
                                  const std::string& flag,
                                  const Strings& archives, int64_t members,
                                  const Strings& records) {
  Strings loose = records;
  for (const std::string& name : listing.names) {
    const bool has_values = MayBeManifest(name) || ExtensionOf(name) == "cls";
    if (has_values && !IsDocumentation(name) &&
        !std::ranges::binary_search(records, name))
      loose.push_back(name);
  }
  const std::string packed = PatternFor(listing.root, archives, records);
  std::vector<Choice> choices;
  choices.push_back(
      {flag + ' ' + packed,
       absl::StrCat(CountOf(members, "file"), " in ",
                    CountOf(std::ssize(archives), "archive"), ", such as ",
                    Quoted(listing.root + archives.front()))});
  choices.push_back(
      {flag + ' ' + PatternFor(listing.root, loose, archives),
       absl::StrCat(CountOf(std::ssize(records), "loose file"), ", such as ",
                    Quoted(listing.root + records.front()))});
  const auto held_out = [](const std::string& archive) {
    const SplitName split = SplitOfPath(archive + '/');
    return split == SplitName::kTest || split == SplitName::kValidation;
  };
  if (flag == "--data" && std::ranges::all_of(archives, held_out)) {
    choices.push_back({"--test " + packed,
                       "train on the loose files, and test on the others"});
  }
  return Ambiguous(
      Quoted(listing.root) + " holds loose files, and archives of other files",
      choices);
}

// By the file's first bytes; empty if it is no archive.
std::string ExtensionOfContents(const std::string& path) {
  constexpr size_t kTarMagic = 257;
  const auto file = OpenFile(path);
  if (!file.ok()) return "";
  const std::string start = (*file)->Peek(0, kTarMagic + 5).value_or("");
  if (start.starts_with("PK\3\4")) return "zip";
  if (start.starts_with("\x1F\x8B")) return "tar.gz";
  return start.size() > kTarMagic && start.substr(kTarMagic) == "ustar" ? "tar"
                                                                        : "";
}

}  // namespace

std::string ArchiveAround(const std::string& path) {
  for (size_t slash = path.find('/'); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    std::string folder = path.substr(0, slash);
    // A host's name may end in .zip.
    if (IsArchive(folder) && !FolderOf(folder).ends_with("://")) return folder;
  }
  return "";
}

std::string PlainTarOf(const Listing& listing, const std::string& name) {
  const std::string extension = ExtensionOf(name);
  if (!IsArchive(name) || extension == "tar" || extension == "zip") return "";
  for (const char* const spelling : {".tar", ".TAR"}) {
    std::string tar = WithoutArchiveExtension(name) + spelling;
    if (listing.Has(tar) || HasFolder(listing.names, tar + '/')) return tar;
  }
  return "";
}

absl::Status CheckArchiveNames(const Listing& listing,
                               const std::string& flag) {
  std::map<std::string, std::string> by_stem;
  for (const std::string& name : listing.names) {
    if (!IsArchive(name) || !PlainTarOf(listing, name).empty()) continue;
    const auto [first, fresh] =
        by_stem.try_emplace(WithoutArchiveExtension(name), name);
    if (fresh) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        Quoted(listing.root + first->second), " and ",
        Quoted(listing.root + name),
        " are archives of one name, so they may hold the same files; remove or "
        "rename one, or give ",
        flag, " a path or pattern that matches just one"));
  }
  return absl::OkStatus();
}

void EnterOnlyFolder(Listing& listing) {
  if (!listing.whole_folder || listing.names.empty() ||
      ArchiveAround(listing.root) + '/' != listing.root)
    return;
  // A plain folder may be named like an archive.
  if (std::error_code ignored;
      std::filesystem::is_directory(listing.root, ignored))
    return;
  const std::string common = FolderOfAll(listing.names);
  const std::string folder = common.substr(0, common.find('/') + 1);
  listing.root += folder;
  for (std::string& name : listing.names) name.erase(0, folder.size());
}

absl::Status LeaveOutArchives(
    const Listing& listing, const std::string& flag,
    const std::function<bool(const std::string&)>& is_record,
    const LoaderOptions& options, FileTally& tally) {
  constexpr char kUnpacked[] = "whose files also lie unpacked";
  Listing packed;
  packed.root = listing.root;
  Strings records;
  for (const std::string& name : listing.names) {
    if (!IsArchive(name)) {
      if (is_record(name)) records.push_back(name);
    } else if (!PlainTarOf(listing, name).empty()) {
      tally.LeaveOut(listing, name, "beside a .tar of the same name");
    } else if (!ArchiveAround(listing.root + name).empty()) {
      tally.LeaveOut(listing, name, "within another archive");
    } else {
      packed.names.push_back(name);
    }
  }
  // A folder of its name saves listing a large download.
  std::erase_if(packed.names, [&](const std::string& name) {
    const bool unpacked =
        HasFolder(records, WithoutArchiveExtension(name) + '/');
    if (unpacked) tally.LeaveOut(listing, name, kUnpacked);
    return unpacked;
  });
  if (packed.names.empty() || records.empty()) return absl::OkStatus();

  const Strings archives = packed.names;
  const absl::StatusOr<ArchiveErrors> errors = EnterArchives(packed, options);
  if (!errors.ok()) return errors.status();
  const LooseFiles loose(records);
  Strings others;
  int64_t count = 0;
  for (const std::string& archive : archives) {
    if (errors->contains(listing.root + archive)) {
      tally.LeaveOut(listing, archive,
                     "that cannot be listed; the loose files are used instead");
      continue;
    }
    const std::string folder = archive + '/';
    Strings members;
    for (auto name = std::ranges::lower_bound(packed.names, folder);
         name != packed.names.end() && name->starts_with(folder); ++name) {
      if (is_record(*name)) members.push_back(name->substr(folder.size()));
    }
    if (members.empty()) continue;
    if (loose.Repeat(archive, members)) {
      tally.LeaveOut(listing, archive, kUnpacked);
    } else {
      others.push_back(archive);
      count += std::ssize(members);
    }
  }
  return others.empty()
             ? absl::OkStatus()
             : ArchivesOrLooseFiles(listing, flag, others, count, records);
}

absl::Status CheckForUnreadArchives(const Listing& listing,
                                    const LoaderOptions& options) {
  constexpr size_t kMostOpened = 8;
  Strings unknown;
  for (const std::string& name : listing.names) {
    const std::string path = listing.root + name;
    const std::string outer = ArchiveAround(path);
    if (IsArchive(name) && !outer.empty()) {
      return absl::NotFoundError(absl::StrCat(
          Quoted(outer), " holds archives, such as ",
          Quoted(path.substr(outer.size() + 1)),
          ", and an archive within another is not read; unpack the outer one, "
          "and name its folder"));
    }
    // Many formats are zip or gzip files under an extension of their own.
    const std::string extension = ExtensionOf(name);
    const bool says_nothing = extension.empty() || IsNumber(extension) ||
                              Contains({"bin", "dat", "download"}, extension);
    if (says_nothing && outer.empty() && unknown.size() < kMostOpened)
      unknown.push_back(path);
  }
  if (unknown.empty()) return absl::OkStatus();
  const auto extensions = ReadEach(unknown, options, &ExtensionOfContents);
  if (!extensions.ok()) return extensions.status();
  for (size_t i = 0; i < unknown.size(); ++i) {
    const std::string& extension = (*extensions)[i];
    if (extension.empty()) continue;
    const bool remote = unknown[i].find("://") != std::string::npos;
    return absl::NotFoundError(
        absl::StrCat(Quoted(unknown[i]), " looks like a .", extension,
                     " file, but an archive is known by its extension; ",
                     remote ? "download it as " : "rename it to ",
                     Quoted(NameOf(unknown[i]) + '.' + extension)));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::recipes
