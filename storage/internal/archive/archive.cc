#include "shapeline/storage/internal/archive/archive.h"

#include <array>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/prune_folder.h"
#include "shapeline/base/url.h"
#include "shapeline/storage/internal/archive/inflate.h"
#include "shapeline/storage/internal/archive/sidecar.h"
#include "shapeline/storage/internal/archive/tar.h"
#include "shapeline/storage/internal/archive/zip.h"
#include "shapeline/storage/internal/requests/buffered_file.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {
namespace {

constexpr std::array<std::string_view, 7> kArchiveExtensions = {
    ".tar", ".zip", ".tgz", ".tar.gz", ".tar.zst", ".tar.xz", ".tar.bz2"};

// The program that makes such files.
std::string_view CompressorOf(std::string_view head) {
  return head.starts_with("\x1f\x8b")           ? "gzip"
         : head.starts_with("\x28\xb5\x2f\xfd") ? "zstd"
         : head.starts_with("\xfd\x37zXZ")      ? "xz"
         : head.starts_with("BZh")              ? "bzip2"
                                                : "";
}

std::string ShellWord(std::string_view text) {
  return Cat('\'', absl::StrReplaceAll(std::string(text), {{"'", "'\\''"}}),
             '\'');
}

absl::Status RefuseCompressed(const std::string& path,
                              std::string_view compressor) {
  const bool local = SchemeOf(path).empty();
  const std::string clean = Redacted(path);
  const std::string file = local ? path : clean.substr(clean.rfind('/') + 1);
  std::string plain = Cat(WithoutArchiveExtension(file), ".tar");
  if (absl::EqualsIgnoreCase(plain, file))
    plain.insert(plain.size() - 4, "-plain");
  return MarkFatal(Invalid(
      "it is compressed with ", compressor, ", so it cannot be read in parts",
      compressor == "gzip"
          ? Cat(", and at most ", Archive::kMostUnpackedBytes >> 20,
                " MiB of such archives are unpacked in memory")
          : "",
      "; ", local ? "" : "download it and ", "unpack it with: ", compressor,
      " -dc < ", ShellWord(file), " > ", ShellWord(plain)));
}

}  // namespace

std::string_view WithoutArchiveExtension(std::string_view name) {
  for (const std::string_view extension : kArchiveExtensions) {
    if (absl::EndsWithIgnoreCase({name.data(), name.size()},
                                 {extension.data(), extension.size()})) {
      return name.substr(0, name.size() - extension.size());
    }
  }
  return name;
}

std::vector<std::string> ArchiveExtensions() {
  return {kArchiveExtensions.begin(), kArchiveExtensions.end()};
}

bool HasArchiveExtension(std::string_view name) {
  // Every folder of every path is asked, and few have a dot near their end.
  return name.size() >= 4 && (name.end()[-4] == '.' || name.end()[-3] == '.') &&
         WithoutArchiveExtension(name).size() < name.size();
}

absl::StatusOr<std::shared_ptr<const Archive>> Archive::Open(
    const std::string& path, const FileState& state, const Opening& opening) {
  auto archive = std::make_shared<Archive>();
  archive->path_ = path;
  archive->state_ = state;
  SL_RETURN_IF_ERROR(WithContext("the archive " + Quote(path), Guard([&] {
                                   return archive->ReadDirectory(opening);
                                 })));
  return archive;
}

absl::Status Archive::ReadDirectory(const Opening& opening) {
  if (opening.use_sidecar) {
    absl::Status tried =
        TrySidecar(opening, std::string(path_).append(kSidecarExtension));
    if (tried.ok()) tried = CheckNothingAppended(opening);
    has_sidecar_ = tried.ok();
    if (has_sidecar_) sidecar_hash_ = HashBytes(members_.bytes());
    // A server may refuse us a file that it does not have, but a fault that
    // passes must not decide what is used.
    if (tried.ok() || absl::IsUnavailable(tried) || absl::IsCancelled(tried) ||
        absl::IsDeadlineExceeded(tried)) {
      return tried;
    }
    if (absl::IsDataLoss(tried)) sidecar_error_ = tried;
  }
  if (opening.index_cache.empty() || state_.version == 0) return Walk(opening);
  const std::string kept =
      std::filesystem::path(opening.index_cache) /
      absl::StrFormat("%016x.index",
                      HashOf(path_, state_.size, state_.version));
  const Opening local = {std::make_shared<Client>(StorageOptions()), "",
                         opening.room};
  if (TrySidecar(local, kept).ok()) {
    MarkUsed(kept);
    return absl::OkStatus();
  }
  SL_RETURN_IF_ERROR(Walk(opening));
  if (in_memory()) return absl::OkStatus();
  std::error_code ignored;
  std::filesystem::create_directories(opening.index_cache, ignored);
  WriteSidecar(kept, members_, state_.size).IgnoreError();
  return absl::OkStatus();
}

absl::Status Archive::TrySidecar(const Opening& opening,
                                 const std::string& path) {
  // Its failures are not those of the record that is being loaded.
  const StorageScope* const scope = StorageScope::Current();
  const absl::Status before = scope->failure;
  const absl::Cleanup forget = [&] { scope->failure = before; };
  SL_ASSIGN_OR_RETURN(const auto file, OpenBuffered(opening.client, {path}));
  SL_ASSIGN_OR_RETURN(members_, ReadSidecar(*file, state_.size));
  return absl::OkStatus();
}

// A tar is padded, so small members can be appended with no change of its size.
absl::Status Archive::CheckNothingAppended(const Opening& opening) const {
  const int64_t end =
      (members_.tar_end() + kTarBlock - 1) / kTarBlock * kTarBlock;
  if (end == 0 || state_.size - end <= 2 * kTarBlock) return absl::OkStatus();
  SL_ASSIGN_OR_RETURN(
      const auto tail,
      OpenBuffered(opening.client, {path_, end, state_.size - end}));
  const absl::StatusOr<std::vector<Member>> later = ListTar(*tail);
  // Hard links to earlier members fail here, and other damage shows on load.
  if (!later.ok())
    return IsFatal(later.status()) ? later.status() : absl::OkStatus();
  const auto added = std::ranges::find(*later, Member::kTar, &Member::kind);
  if (added == later->end()) return absl::OkStatus();
  return BadData("it lacks the member ", Quote(added->name));
}

absl::Status Archive::Walk(const Opening& opening) {
  SL_ASSIGN_OR_RETURN(auto file, OpenBuffered(opening.client, {path_}));
  SL_ASSIGN_OR_RETURN(std::string head, file->Peek(0, kTarBlock));
  if (const std::string_view compressor = CompressorOf(head);
      !compressor.empty() && !IsTarHeader(head)) {
    if (compressor != "gzip") return RefuseCompressed(path_, compressor);
    SL_RETURN_IF_ERROR(Unpack(*file, opening.room));
    file = BytesInMemory(*unpacked_);
    head = unpacked_->substr(0, kTarBlock);
  }
  if (head.empty()) return BadData("it is empty");
  const bool tar =
      IsTarHeader(head) || head.find_first_not_of('\0') == std::string::npos;
  if (!tar && !head.starts_with("PK")) {
    return BadData("it is not a tar or zip file; it begins with ",
                   Quote(head.substr(0, 40)));
  }
  SL_ASSIGN_OR_RETURN(auto members, tar ? ListTar(*file) : ListZip(*file));
  SL_ASSIGN_OR_RETURN(members_, MemberTable::Of(std::move(members)));
  return absl::OkStatus();
}

absl::Status Archive::Unpack(ByteSource& file, std::atomic<int64_t>& room) {
  // Its packed size is taken first, so that many threads cannot overshoot far.
  const auto take = [&](int64_t size) { return room.fetch_sub(size) >= size; };
  if (!take(file.size())) return RefuseCompressed(path_, "gzip");
  absl::StatusOr<std::string> bytes =
      InflateWhole(file, 0, Framing::kGzip, room + file.size());
  if (absl::IsOutOfRange(bytes.status()) ||
      (bytes.ok() && !take(std::ssize(*bytes) - file.size()))) {
    return RefuseCompressed(path_, "gzip");
  }
  SL_RETURN_IF_ERROR(bytes.status());
  bytes->shrink_to_fit();
  unpacked_ = std::make_shared<const std::string>(*std::move(bytes));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<ByteSource>> Archive::OpenMember(
    const std::shared_ptr<Client>& client, const Member& member) const {
  if (member.kind == Member::kSpecial) {
    return BadData("it is not a regular file");
  }
  std::unique_ptr<ByteSource> bytes;
  int64_t size = state_.size;
  if (in_memory()) {
    bytes = BytesInMemory(
        std::string_view(*unpacked_).substr(member.offset, member.span),
        unpacked_);
  } else {
    auto span =
        OpenBuffered(client, {path_, member.offset, member.span}, &size);
    // It was there when it was listed, so its members are not bad.
    if (!span.ok()) return NoteFailure(MarkFatal(span.status()));
    bytes = *std::move(span);
  }
  SL_ASSIGN_OR_RETURN(bytes, member.kind == Member::kTar
                                 ? OpenTarMember(member, std::move(bytes))
                                 : OpenZipMember(member, std::move(bytes)));
  if (bytes != nullptr && size == state_.size) return bytes;
  return NoteFailure(MarkFatal(absl::FailedPreconditionError(
      Cat("the archive ", Quote(path_),
          has_sidecar_ ? " has changed since its sidecar was written; run "
                         "`shapeline index` on it again"
                       : " is damaged, or has changed since it was listed"))));
}

FolderListing Archive::List(std::string_view folder) const {
  FolderListing listing;
  MemberTable::Cursor cursor(members_);
  const Member& member = cursor.member();
  for (bool more = cursor.Seek(folder);
       more && member.name.starts_with(folder);) {
    const size_t slash = member.name.find('/', folder.size());
    std::string name = member.name.substr(folder.size(), slash - folder.size());
    if (slash == std::string::npos) {
      listing.entries.push_back(
          {std::move(name),
           {member.kind == Member::kSpecial ? FileType::kOther
                                            : FileType::kFile,
            member.size}});
      more = cursor.Next();
    } else {
      listing.entries.push_back({std::move(name), {FileType::kFolder}});
      // '0' is the next byte after a slash.
      more = cursor.Seek(member.name.substr(0, slash) + '0');
    }
  }
  return listing;
}

}  // namespace shapeline::internal
