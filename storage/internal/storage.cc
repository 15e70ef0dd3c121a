#include "shapeline/storage/internal/storage.h"

#include <algorithm>
#include <random>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/url.h"
#include "shapeline/storage/internal/archive/inflate.h"
#include "shapeline/storage/internal/archive/zip.h"
#include "shapeline/storage/internal/requests/buffered_file.h"

namespace shapeline::internal {
namespace {

// The next slash that follows a name like an archive's.
size_t FindArchiveSlash(std::string_view path, size_t from) {
  for (size_t slash = path.find('/', from); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    if (HasArchiveExtension(path.substr(0, slash))) return slash;
  }
  return std::string_view::npos;
}

// Past a URL's host, which may end in ".zip".
size_t PathStart(std::string_view path) {
  const size_t scheme = SchemeOf(path).size();
  return scheme == 0 ? 0
                     : std::min(path.find('/', scheme + 3), path.size()) + 1;
}

}  // namespace

// Records mostly come in an archive's order in Open, and a lookup that goes on
// from the last one needs no lock and no search.
struct Storage::Bookmark {
  // WebDataset's rule: "a.txt.gz" also serves as "a.txt".
  const Member* Find(std::string_view name, bool& gzipped) {
    name = RelativeName(name);
    gzipped = false;
    const Member& member = cursor.member();
    if (!cursor.Seek(name)) return nullptr;
    if (member.name == name) return &member;
    const std::string packed = std::string(name) + ".gz";
    gzipped = cursor.Seek(packed) && member.name == packed;
    return gzipped ? &member : nullptr;
  }

  Catalog::ArchivePtr archive;
  MemberTable::Cursor cursor;
};

Storage::Storage(StorageOptions options, std::string index_cache)
    : client_(std::make_shared<Client>(std::move(options))),
      index_cache_(std::move(index_cache)) {}

const std::shared_ptr<Client>& Storage::ScopesClient() const {
  std::shared_ptr<Client>& own = StorageScope::Current()->client;
  if (own == nullptr) {
    own = {std::make_shared<std::shared_ptr<Client>>(client_), client_.get()};
  }
  return own;
}

absl::StatusOr<Catalog::ArchivePtr> Storage::OpenArchive(
    const std::string& path) {
  const auto open = [&]() -> absl::StatusOr<Catalog::ArchivePtr> {
    const absl::StatusOr<FileState> state = client_->Stat(path);
    SL_RETURN_IF_ERROR(
        WithContext("the archive " + Quote(path), state.status()));
    if (state->type != FileType::kFile) return nullptr;
    return Archive::Open(
        path, *state, {client_, index_cache_, unpacking_room_, use_sidecars_});
  };
  return client_->catalog().ArchiveAt(path, open);
}

absl::StatusOr<Storage::Place> Storage::Resolve(const std::string& path) {
  std::any& kept = StorageScope::Current()->bookmark;
  const auto place = [&](Bookmark& bookmark) {
    return Place{
        bookmark.archive.get(), &bookmark,
        std::string_view(path).substr(bookmark.archive->path().size() + 1)};
  };
  if (auto* const last = std::any_cast<Bookmark>(&kept)) {
    const std::string& archive = last->archive->path();
    if (path.starts_with(archive) && path[archive.size()] == '/') {
      return place(*last);
    }
  }
  for (size_t slash = FindArchiveSlash(path, PathStart(path));
       slash != std::string::npos; slash = FindArchiveSlash(path, slash + 1)) {
    SL_ASSIGN_OR_RETURN(const Catalog::ArchivePtr archive,
                        OpenArchive(path.substr(0, slash)));
    if (archive == nullptr) continue;
    return place(kept.emplace<Bookmark>(
        Bookmark{archive, MemberTable::Cursor(archive->members())}));
  }
  return Place();
}

absl::StatusOr<std::unique_ptr<ByteSource>> Storage::Open(
    const std::string& path) {
  ++StorageScope::Current()->opens;
  if (const UrlParts url = SplitUrl(path);
      !url.user.empty() || !url.query.empty()) {
    return Open(HideSecrets(path));
  }
  SL_ASSIGN_OR_RETURN(const Place place, Resolve(path));
  if (place.archive == nullptr) return OpenBuffered(ScopesClient(), {path});
  bool gzipped = false;
  const Member* const member = place.bookmark->Find(place.name, gzipped);
  if (member == nullptr) {
    return absl::NotFoundError("the archive has no such member");
  }
  SL_ASSIGN_OR_RETURN(auto bytes,
                      place.archive->OpenMember(ScopesClient(), *member));
  if (!gzipped) return bytes;
  SL_ASSIGN_OR_RETURN(
      std::string unpacked,
      InflateWhole(*bytes, 0, Framing::kGzip, kMostInflatedMemberBytes));
  return OwnedBytes(std::move(unpacked));
}

absl::StatusOr<FileState> Storage::Stat(const std::string& path) {
  SL_ASSIGN_OR_RETURN(const Place place, Resolve(path));
  const auto without_slash = [](std::string_view name) {
    return std::string(name.substr(0, name.find_last_not_of('/') + 1));
  };
  if (place.archive == nullptr) {
    const std::string bare = without_slash(path);
    return client_->Stat(bare.empty() ? path : bare);
  }
  const std::string name = without_slash(RelativeName(place.name));
  bool gzipped = false;
  if (const Member* const member = place.bookmark->Find(name, gzipped)) {
    return FileState{
        member->kind == Member::kSpecial ? FileType::kOther : FileType::kFile,
        member->size, place.archive->state().version};
  }
  MemberTable::Cursor& cursor = place.bookmark->cursor;
  if (name.empty() || (cursor.Seek(name + '/') &&
                       cursor.member().name.starts_with(name + '/'))) {
    return FileState{FileType::kFolder};
  }
  return absl::NotFoundError("the archive has no such member");
}

absl::StatusOr<Catalog::ListingPtr> Storage::List(const std::string& folder) {
  SL_ASSIGN_OR_RETURN(const Place place, Resolve(folder));
  if (place.archive == nullptr) return client_->List(folder);
  return std::make_shared<FolderListing>(
      place.archive->List(RelativeName(place.name)));
}

std::string Storage::ContainerOf(const std::string& path) {
  const std::string clean = HideSecrets(path);
  const Place place = Resolve(clean).value_or(Place());
  return place.archive != nullptr ? place.archive->path() : clean;
}

uint64_t Storage::Stamp(const std::string& path) {
  if (const std::optional<uint64_t> stamp = FindStamp(path)) return *stamp;
  thread_local std::mt19937_64 never_the_same{std::random_device()()};
  return never_the_same();
}

std::optional<uint64_t> Storage::FindStamp(const std::string& path) {
  const std::string clean = HideSecrets(path);
  const Place place = Resolve(clean).value_or(Place());
  const std::string& file =
      place.archive != nullptr ? place.archive->path() : clean;
  const absl::StatusOr<FileState> state =
      place.archive != nullptr ? place.archive->state() : client_->Stat(file);
  if (!state.ok() && !IsFatal(state.status())) return HashOf(file);
  if (!state.ok() || state->version == 0) return std::nullopt;
  const uint64_t stamp = HashOf(file, state->size, state->version);
  // What was measured from a stale sidecar must not outlive it.
  return place.archive != nullptr && place.archive->has_sidecar()
             ? HashOf(stamp, place.archive->sidecar_hash())
             : stamp;
}

std::optional<FileRange> Storage::Locate(FileRange range) {
  range.path = HideSecrets(range.path);
  const absl::StatusOr<Place> place = Resolve(range.path);
  if (!place.ok()) return std::nullopt;
  const bool whole = range.size == FileRange::kWholeFile;
  if (place->archive == nullptr) {
    // A local file may have changed, which is for its decoder to judge.
    const std::optional<FileState> known =
        SchemeOf(range.path).empty() ? std::nullopt
                                     : client_->catalog().FindState(range.path);
    if (known && (whole || range.size > known->size - range.offset)) {
      range.size = known->size - range.offset;
      if (range.size <= 0) return std::nullopt;
    }
    return range;
  }
  bool gzipped = false;
  const Member* const member = place->bookmark->Find(place->name, gzipped);
  if (member == nullptr || place->archive->in_memory()) return std::nullopt;
  FileRange located = {place->archive->path(), member->offset, member->span};
  if (!whole && !gzipped && member->kind != Member::kZipDeflated) {
    // It takes in the header, of whose size only a bound is known here.
    const int64_t skipped = std::min(range.offset, member->size);
    located.offset += skipped;
    located.size = std::min(range.size + member->span - member->size,
                            member->span - skipped);
  }
  return located;
}

const Member* Storage::FindFacts(const std::string& path) {
  const Place place = Resolve(path).value_or(Place());
  if (place.archive == nullptr || !place.archive->has_sidecar()) return nullptr;
  bool gzipped = false;
  const Member* const member = place.bookmark->Find(place.name, gzipped);
  // Those of "a.txt.gz" describe the "a.txt" that it serves as.
  const bool found = member != nullptr && !member->facts.empty() &&
                     member->name.ends_with(".gz") == gzipped;
  return found ? member : nullptr;
}

std::string Storage::HideSecrets(const std::string& path) {
  const UrlParts url = SplitUrl(path);
  if (url.user.empty() && url.query.empty()) return path;
  // A query is for the archive, or for all that a pattern matches.
  const std::string clean = Redacted(path);
  const size_t start = PathStart(clean);
  const size_t wildcard = clean.find_first_of("*{", start);
  const size_t archive = FindArchiveSlash(clean, start);
  const size_t extent = archive < wildcard ? archive + 1
                        : wildcard != std::string::npos
                            ? clean.rfind('/', wildcard) + 1
                            : std::string::npos;
  return client_->catalog().HideSecrets(path, extent);
}

std::string Storage::AsFolder(const std::string& path) {
  std::string folder = path;
  const size_t end = path.size() - SplitUrl(path).query.size();
  if (end > 0 && path[end - 1] != '/') folder.insert(end, "/");
  return HideSecrets(folder);
}

std::vector<std::string> Storage::Warnings() const {
  std::vector<std::string> warnings;
  std::vector<std::string> unindexed;
  for (const Catalog::ArchivePtr& archive : client_->catalog().Archives()) {
    if (!archive->sidecar_error().ok()) {
      warnings.push_back(Cat("the sidecar of ", Quote(archive->path()),
                             " was not used, since ",
                             archive->sidecar_error().message(),
                             "; run `shapeline index` on the archive again"));
    } else if (!archive->has_sidecar() && !archive->in_memory() &&
               !SchemeOf(archive->path()).empty()) {
      unindexed.push_back(archive->path());
    }
  }
  std::ranges::sort(warnings);
  if (!unindexed.empty()) {
    warnings.push_back(
        Cat(CountOf(std::ssize(unindexed), "archive has", "archives have"),
            " no sidecar, such as ", Quote(std::ranges::min(unindexed)),
            ", so a first Open makes requests for every record; run `shapeline "
            "index` on the archives, and upload what it writes"));
  }
  return warnings;
}

}  // namespace shapeline::internal
