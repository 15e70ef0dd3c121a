#include "shapeline/storage/internal/glob.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

namespace fs = std::filesystem;

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string WithLowerExtension(const std::string& name) {
  const size_t stem = WithoutExtension(name).size();
  return name.substr(0, stem) + absl::AsciiStrToLower(name.substr(stem));
}

bool Matches(const std::string& part, const std::string& name) {
  // In the program's own locale, "?" might match half a letter.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (part == name || part == "*") return true;
  const locale_t before = uselocale(utf8);
  const bool matches = fnmatch(part.c_str(), name.c_str(), 0) == 0;
  uselocale(before);
  return matches;
}

std::string WithoutWildcards(std::string_view name) {
  std::string escaped;
  for (const char letter : name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += letter;
  }
  return escaped;
}

// A link to itself leads nowhere. For any other broken link only its name can
// tell: "a.mp3" was a file, but "part2", "v1.0" and "train.clean" may be
// folders.
bool IsKnownToBeNoFolder(const std::string& name,
                         const std::error_code& error) {
  const std::string extension = name.substr(WithoutExtension(name).size());
  return error == std::errc::too_many_symbolic_link_levels ||
         (error == std::errc::no_such_file_or_directory &&
          extension.size() >= 2 && extension.size() <= 5 &&
          absl::ascii_isalpha(extension[1]));
}

class Walker {
 public:
  Walker(std::string prefix, std::vector<std::string> parts,
         const std::vector<std::string>& extensions,
         const ListingProgress& progress)
      : prefix_(std::move(prefix)),
        parts_(std::move(parts)),
        extensions_(extensions),
        progress_(progress) {}

  // `steps` are the parts of the pattern that the folder's entries may match.
  absl::Status Walk(const std::string& folder, std::set<size_t> steps) {
    const std::string path = prefix_ + folder + ".";
    struct stat info = {};
    if (stat(path.c_str(), &info) != 0) return CannotList(folder, errno);
    const std::pair identity(info.st_dev, info.st_ino);
    if (!above_.insert(identity).second) return absl::OkStatus();
    for (const size_t step : steps) {  // It also meets the ones that it adds.
      if (parts_[step] == "**") steps.insert(step + 1);
    }
    std::error_code error;
    for (fs::directory_iterator entry(path, error);
         !error && entry != end(entry); entry.increment(error)) {
      SL_RETURN_IF_ERROR(Visit(folder, *entry, steps));
    }
    above_.erase(identity);
    return error ? CannotList(folder, error.value()) : absl::OkStatus();
  }

  Listing listing;

 private:
  absl::Status CannotList(const std::string& folder, int error) const {
    return absl::ErrnoToStatus(error,
                               Cat("cannot list ", Quote(prefix_ + folder)));
  }

  bool HasExtension(const std::string& name) const {
    return extensions_.empty() ||
           std::ranges::any_of(extensions_, [&](const std::string& extension) {
             return absl::EndsWithIgnoreCase(name, extension.starts_with('.')
                                                       ? extension
                                                       : '.' + extension);
           });
  }

  absl::Status Visit(const std::string& folder,
                     const fs::directory_entry& entry,
                     const std::set<size_t>& steps) {
    const std::string name = entry.path().filename();
    const std::string path = folder + name;
    // The folder's own listing has the type of all but links, with no stat.
    std::error_code error;
    const bool is_file = entry.is_regular_file(error);
    const bool is_folder = !is_file && !error && entry.is_directory(error);
    bool hidden = false;
    bool matched = false;
    std::set<size_t> inside;
    for (const size_t step : steps) {
      const std::string& part = parts_[step];
      const bool last = step + 1 == parts_.size();
      if (!error && is_folder == last) continue;
      if (!Matches(part, name) &&
          !(last &&
            Matches(WithLowerExtension(part), WithLowerExtension(name)))) {
        continue;
      }
      if (name.starts_with('.') && !part.starts_with('.')) {
        hidden = true;
      } else if (last) {
        matched = true;
      } else {
        inside.insert(part == "**" ? step : step + 1);
      }
    }
    if (error && !inside.empty()) {
      if (!IsKnownToBeNoFolder(name, error)) {
        return CannotFollow(entry, path, error);
      }
      if (!matched || !HasExtension(name)) {
        listing.broken_links.push_back(prefix_ + path);
        return absl::OkStatus();
      }
    } else if (!inside.empty()) {
      return Walk(path + '/', std::move(inside));
    }
    if (!matched) {
      listing.hidden += hidden ? 1 : 0;
    } else if (!HasExtension(name)) {
      ++listing.other_extensions;
    } else if (!is_file && !error) {
      ++listing.special_files;
    } else {
      listing.paths.push_back(path);
      if (progress_ && listing.paths.size() % 1024 == 0) {
        progress_(std::ssize(listing.paths));
      }
    }
    return absl::OkStatus();
  }

  absl::Status CannotFollow(const fs::directory_entry& entry,
                            const std::string& path,
                            const std::error_code& error) const {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(entry.path(), no_link);
    if (no_link) return CannotList(path, error.value());
    return absl::ErrnoToStatus(error.value(),
                               Cat("the link ", Quote(prefix_ + path),
                                   " may be a folder of the corpus, so fix or "
                                   "remove it: cannot reach ",
                                   Quote(target.string())));
  }

  std::string prefix_;
  std::vector<std::string> parts_;
  const std::vector<std::string>& extensions_;
  const ListingProgress& progress_;
  std::set<std::pair<dev_t, ino_t>> above_;
};

}  // namespace

std::string FixedPrefix(const std::string& pattern) {
  const std::string path = pattern.ends_with('/') ? pattern : pattern + '/';
  size_t size = 0;
  while (size < path.size() &&
         IsFolder(path.substr(0, path.find('/', size) + 1))) {
    size = path.find('/', size) + 1;
  }
  return path.substr(0, size);
}

std::string_view WithoutExtension(std::string_view path) {
  const size_t name = path.rfind('/') + 1;
  const size_t dot = path.rfind('.');
  return dot == std::string_view::npos || dot <= name ? path
                                                      : path.substr(0, dot);
}

absl::StatusOr<Listing> Glob(const std::string& pattern,
                             const std::vector<std::string>& extensions,
                             const ListingProgress& progress) {
  const std::string prefix = FixedPrefix(pattern);
  std::vector<std::string> parts =
      absl::StrSplit(pattern.substr(std::min(prefix.size(), pattern.size())),
                     '/', absl::SkipEmpty());
  if (parts.empty()) parts = {"**"};
  if (parts.back() == "**") parts.emplace_back("*");
  const std::string first = prefix + parts.front();
  if (std::error_code error;
      parts.front().find_first_of("*?[") == std::string::npos &&
      !fs::exists(first, error)) {
    return absl::NotFoundError(
        Cat("there is no folder", parts.size() == 1 ? " or file " : " ",
            Quote(first), error ? ": " + error.message() : ""));
  }
  if (std::error_code ignored; fs::is_regular_file(pattern, ignored)) {
    parts.back() = WithoutWildcards(parts.back());
  }

  Walker walker(prefix, std::move(parts), extensions, progress);
  SL_RETURN_IF_ERROR(walker.Walk("", {0}));
  Listing& listing = walker.listing;
  if (listing.paths.empty()) {
    std::string message = Cat("no file matches ", Quote(pattern));
    if (!extensions.empty())
      message += " with an extension of " + Join(extensions, ", ");
    if (listing.hidden > 0) {
      message += Cat("; ", listing.hidden, " hidden ones were left out");
    }
    return absl::NotFoundError(message);
  }
  std::ranges::sort(listing.paths, {}, [](const std::string& path) {
    return std::pair(WithoutExtension(path), std::string_view(path));
  });
  return std::move(listing);
}

}  // namespace shapeline::internal
