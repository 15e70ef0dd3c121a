#include "shapeline/storage/internal/walker.h"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "shapeline/base/cpu_count.h"
#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/parallel.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {
namespace {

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

// A link to itself leads nowhere. For any other broken link only its name can
// tell: "a.mp3" was a file, but "part2", "v1.0" and "train.clean" may be
// folders.
bool IsKnownToBeNoFolder(const std::string& name, const absl::Status& error) {
  const std::string extension = name.substr(WithoutExtension(name).size());
  return absl::IsOutOfRange(error) ||
         (absl::IsNotFound(error) && extension.size() >= 2 &&
          extension.size() <= 5 && absl::ascii_isalpha(extension[1]) &&
          !HasArchiveExtension(name));
}

class Walker {
 public:
  Walker(const std::vector<std::string>& extensions,
         const ListingProgress& progress, Listing& listing)
      : extensions_(extensions), progress_(progress), listing_(listing) {}

  absl::Status Walk(const std::vector<WalkRoot>& roots) {
    for (const WalkRoot& root : roots) {
      next_.push_back({root.folder, &root.parts, {0}});
    }
    while (!next_.empty()) {
      std::vector<Folder> folders = std::exchange(next_, {});
      SL_RETURN_IF_ERROR(RequestEach(
          std::ssize(folders), [&](int64_t i) { return List(folders[i]); }));
      SL_RETURN_IF_ERROR(FollowLinks(folders));
      for (Folder& folder : folders) SL_RETURN_IF_ERROR(Visit(folder));
    }
    return absl::OkStatus();
  }

 private:
  struct Folder {
    std::string path;
    const std::vector<std::string>* parts;
    // The parts of the pattern that its entries may match.
    std::set<size_t> steps;
    std::vector<std::string> ids_above = {};
    Catalog::ListingPtr listing = nullptr;  // Null round a loop.
    std::map<const FolderEntry*, absl::StatusOr<FileState>> links = {};
  };
  struct Match {
    bool matched = false;
    bool hidden = false;
    std::set<size_t> inside;
  };

  absl::Status List(Folder& folder) const {
    for (const size_t step : folder.steps) {  // It meets those that it adds.
      if ((*folder.parts)[step] == "**") folder.steps.insert(step + 1);
    }
    const std::string path = listing_.prefix + folder.path;
    auto listing = Storage::Current().List(path);
    SL_RETURN_IF_ERROR(
        WithContext("cannot list " + Quote(path), listing.status()));
    const std::string& id = (*listing)->id;
    if (std::ranges::count(folder.ids_above, id) > 0) return absl::OkStatus();
    if (!id.empty()) folder.ids_above.push_back(id);
    folder.listing = *std::move(listing);
    for (const FolderEntry& entry : folder.listing->entries) {
      if (entry.info.type == FileType::kUnknown) folder.links[&entry];
    }
    return absl::OkStatus();
  }

  absl::Status FollowLinks(std::vector<Folder>& folders) const {
    std::vector<std::pair<std::string, absl::StatusOr<FileState>*>> links;
    for (Folder& folder : folders) {
      for (auto& [entry, state] : folder.links) {
        links.emplace_back(listing_.prefix + folder.path + entry->name, &state);
      }
    }
    return RequestEach(std::ssize(links), [&](int64_t i) {
      const auto& [path, state] = links[i];
      *state = Storage::Current().Stat(path);
      return IsFatal(state->status())
                 ? WithContext(Quote(path), state->status())
                 : absl::OkStatus();
    });
  }

  // What is of no known type may be a file or a folder.
  static Match MatchOf(const Folder& folder, const std::string& name,
                       FileType type) {
    Match match;
    for (const size_t step : folder.steps) {
      const std::string& part = (*folder.parts)[step];
      const bool last = step + 1 == folder.parts->size();
      const bool enters =
          type == FileType::kFolder ||
          (!last && type == FileType::kFile && HasArchiveExtension(part));
      if (type != FileType::kUnknown && enters == last) continue;
      if (!Matches(part, name) &&
          !((last || type == FileType::kFile) &&
            Matches(WithLowerExtension(part), WithLowerExtension(name)))) {
        continue;
      }
      if (name.starts_with('.') && !part.starts_with('.')) {
        match.hidden = true;
      } else if (last) {
        match.matched = true;
      } else {
        match.inside.insert(part == "**" ? step : step + 1);
      }
    }
    return match;
  }

  absl::Status Visit(Folder& folder) {
    if (folder.listing == nullptr) return absl::OkStatus();
    for (const FolderEntry& entry : folder.listing->entries) {
      const auto link = folder.links.find(&entry);
      SL_RETURN_IF_ERROR(VisitEntry(folder, entry.name,
                                    link != folder.links.end()
                                        ? link->second
                                        : FileState{entry.info.type}));
    }
    folder.listing.reset();
    return absl::OkStatus();
  }

  absl::Status VisitEntry(const Folder& folder, const std::string& name,
                          const absl::StatusOr<FileState>& state) {
    const FileType type = state.ok() ? state->type : FileType::kUnknown;
    Match match = MatchOf(folder, name, type);
    const std::string path = folder.path + name;
    if (!state.ok() && !match.inside.empty()) {
      if (!IsKnownToBeNoFolder(name, state.status())) {
        return WithContext(
            Cat("the link ", Quote(listing_.prefix + path),
                " may be a folder of the corpus, so fix or remove it"),
            state.status());
      }
      if (!match.matched || !HasExtension(name, extensions_)) {
        listing_.broken_links.push_back(listing_.prefix + path);
        return absl::OkStatus();
      }
    } else if (!match.inside.empty()) {
      next_.push_back({path + '/', folder.parts, std::move(match.inside),
                       folder.ids_above});
      return absl::OkStatus();
    }
    if (!match.matched) {
      listing_.hidden += match.hidden ? 1 : 0;
    } else if (!HasExtension(name, extensions_)) {
      ++listing_.other_extensions;
    } else if (type == FileType::kOther) {
      ++listing_.special_files;
    } else {
      listing_.paths.push_back(path);
      if (progress_ && listing_.paths.size() % 1024 == 0) {
        progress_(std::ssize(listing_.paths));
      }
    }
    return absl::OkStatus();
  }

  const std::vector<std::string>& extensions_;
  const ListingProgress& progress_;
  Listing& listing_;
  std::vector<Folder> next_;
};

}  // namespace

std::string_view WithoutExtension(std::string_view path) {
  const size_t name = path.rfind('/') + 1;
  const size_t dot = path.rfind('.');
  return dot == std::string_view::npos || dot <= name ? path
                                                      : path.substr(0, dot);
}

bool HasExtension(const std::string& name,
                  const std::vector<std::string>& extensions) {
  return extensions.empty() ||
         std::ranges::any_of(extensions, [&](const std::string& extension) {
           return absl::EndsWithIgnoreCase(
               name, extension.starts_with('.') ? extension : '.' + extension);
         });
}

absl::Status WalkFolders(const std::vector<WalkRoot>& roots,
                         const std::vector<std::string>& extensions,
                         const ListingProgress& progress, Listing& listing) {
  return Walker(extensions, progress, listing).Walk(roots);
}

absl::Status RequestEach(int64_t count,
                         absl::FunctionRef<absl::Status(int64_t)> request) {
  // Each may hold the buffer of an archive that it walks.
  constexpr int kMostThreads = 64;
  if (count == 0) return absl::OkStatus();
  const int threads = count == 1                           ? 1
                      : Storage::Current().client().slow() ? kMostThreads
                                                           : AvailableCpus();
  ThreadPool pool(static_cast<int>(std::min<int64_t>(threads, count)));
  std::vector<absl::Status> statuses(count);
  ForEachRunOnStorage(pool, kMostThreads, count,
                      [&](int, int64_t begin, int64_t end) {
                        for (int64_t i = begin; i < end; ++i) {
                          statuses[i] = Guard([&] { return request(i); });
                          if (!statuses[i].ok()) return false;
                        }
                        return true;
                      });
  for (const absl::Status& status : statuses) SL_RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace shapeline::internal
