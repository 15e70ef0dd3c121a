#include "shapeline/storage/internal/glob.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/str_split.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/url.h"
#include "shapeline/storage/internal/braces.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {
namespace {

constexpr char kWildcards[] = "*?[\\";

// kUnknown if there is no such thing.
absl::StatusOr<FileType> TypeOfPath(const std::string& path) {
  const absl::StatusOr<FileState> state = Storage::Current().Stat(path);
  if (state.ok()) return state->type;
  // That of a damaged archive names it already.
  if (absl::IsDataLoss(state.status())) return state.status();
  if (!IsFatal(state.status())) return FileType::kUnknown;
  return WithContext(Quote(path), state.status());
}

// A local folder that exists is taken literally, whatever its name. A URL's are
// taken on trust up to the first wildcard, since HTTP knows no folders.
absl::StatusOr<std::string> FixedPrefix(const std::string& pattern) {
  size_t size = 0;
  if (const size_t scheme = SchemeOf(pattern).size(); scheme > 0) {
    const size_t path = pattern.find('/', scheme + 3);
    if (path == std::string::npos) return pattern + '/';
    const size_t wildcard = pattern.find_first_of("*?[\\{", path);
    size = pattern.rfind('/', wildcard) + 1;
    if (wildcard != std::string::npos) return pattern.substr(0, size);
  }
  while (size < pattern.size()) {
    const size_t end = std::min(pattern.find('/', size), pattern.size());
    SL_ASSIGN_OR_RETURN(const FileType type,
                        TypeOfPath(pattern.substr(0, end + 1)));
    if (type != FileType::kFolder) break;
    size = end + 1;
  }
  return (pattern + '/').substr(0, size);
}

// One of the patterns that braces stand for, cut before the first part with a
// wildcard.
struct Branch {
  std::string literal;
  std::string rest;
  FileType type = FileType::kFolder;  // Of the literal part.
};

Branch CutAtWildcard(const std::string& text) {
  const size_t wildcard = text.find_first_of(kWildcards);
  if (wildcard == std::string::npos) return {text, ""};
  const size_t size = text.rfind('/', wildcard) + 1;
  return {text.substr(0, size), text.substr(size)};
}

absl::StatusOr<std::vector<Branch>> BranchesOf(const std::string& prefix,
                                               const std::string& tail) {
  if (SchemeOf(prefix).empty() && !tail.empty()) {
    SL_ASSIGN_OR_RETURN(const FileType type, TypeOfPath(prefix + tail));
    if (type == FileType::kFile && !tail.ends_with('/')) {
      return std::vector<Branch>{{tail, "", type}};
    }
  }
  SL_ASSIGN_OR_RETURN(const std::vector<std::string> texts, ExpandBraces(tail));
  std::vector<Branch> branches(texts.size());
  const auto find = [&](int64_t i) -> absl::Status {
    Branch& branch = branches[i] = CutAtWildcard(texts[i]);
    if (branch.literal.empty()) return absl::OkStatus();
    const std::string path = prefix + branch.literal;
    SL_ASSIGN_OR_RETURN(branch.type, TypeOfPath(path));
    if (branch.type == FileType::kFolder ||
        (branch.type != FileType::kUnknown && !path.ends_with('/'))) {
      return absl::OkStatus();
    }
    // The first part is the one to blame, unless braces made it.
    const size_t slash = texts.size() == 1 ? path.find('/', prefix.size())
                                           : path.find_last_not_of('/') + 1;
    const std::string missing = path.substr(0, slash);
    const absl::Status cause = Storage::Current().Stat(missing).status();
    return absl::NotFoundError(Cat(
        "there is no folder", missing == path ? " or file " : " ",
        Quote(missing),
        cause.ok() || absl::IsNotFound(cause) ? ""
                                              : Cat(": ", cause.message())));
  };
  SL_RETURN_IF_ERROR(RequestEach(std::ssize(texts), find));
  return branches;
}

WalkRoot RootOf(const Branch& branch) {
  WalkRoot root = {branch.literal,
                   absl::StrSplit(branch.rest, '/', absl::SkipEmpty())};
  if (!root.folder.empty() && !root.folder.ends_with('/')) root.folder += '/';
  if (root.parts.empty()) root.parts = {"**"};
  if (root.parts.back() == "**") root.parts.emplace_back("*");
  return root;
}

}  // namespace

absl::StatusOr<Listing> Glob(const std::string& given,
                             const std::vector<std::string>& extensions,
                             const ListingProgress& progress) {
  const DefaultStorageScope scope;
  const std::string pattern = Storage::Current().HideSecrets(given);
  Listing listing;
  SL_ASSIGN_OR_RETURN(listing.prefix, FixedPrefix(pattern));
  SL_ASSIGN_OR_RETURN(
      const std::vector<Branch> branches,
      BranchesOf(listing.prefix, pattern.substr(std::min(listing.prefix.size(),
                                                         pattern.size()))));
  std::vector<WalkRoot> roots;
  for (const Branch& branch : branches) {
    if (branch.type == FileType::kFolder) {
      roots.push_back(RootOf(branch));
    } else if (!HasExtension(branch.literal, extensions)) {
      ++listing.other_extensions;
    } else if (branch.type == FileType::kFile) {
      listing.paths.push_back(branch.literal);
    } else {
      ++listing.special_files;
    }
  }
  SL_RETURN_IF_ERROR(WalkFolders(roots, extensions, progress, listing));
  if (listing.paths.empty()) {
    std::string message = Cat("no file matches ", Quote(pattern));
    if (!extensions.empty())
      message += " with an extension of " + Join(extensions, ", ");
    if (listing.hidden > 0) {
      message += Cat("; ", listing.hidden, " hidden ones were left out");
    }
    if (HasArchiveExtension(pattern)) {
      message += "; to read what is in an archive, add a slash";
    }
    return absl::NotFoundError(message);
  }
  std::ranges::sort(listing.paths, {}, [](const std::string& path) {
    return std::pair(WithoutExtension(path), std::string_view(path));
  });
  listing.paths.erase(std::unique(listing.paths.begin(), listing.paths.end()),
                      listing.paths.end());
  return listing;
}

std::string AbsolutePath(const std::string& path) {
  return SchemeOf(path).empty() && !path.empty()
             ? std::filesystem::absolute(path).string()
             : Redacted(path);
}

}  // namespace shapeline::internal
