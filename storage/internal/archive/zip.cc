#include "shapeline/storage/internal/archive/zip.h"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/archive/inflate.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kLocalHeaderBytes = 30;
constexpr int64_t kCentralHeaderBytes = 46;
constexpr int64_t kInZip64 = 0xffffffff;

// Negative for a number that no file can have.
int64_t ZipField(std::string_view record, size_t offset, size_t size) {
  return static_cast<int64_t>(
      LittleEndian(record.substr(std::min(offset, record.size()), size)));
}

absl::Status DamagedDirectory() {
  return BadData("it is damaged: its central directory is not valid");
}

struct ZipDirectory {
  int64_t offset;
  int64_t size;
};

absl::StatusOr<ZipDirectory> FindDirectory(ByteSource& archive) {
  // The last record may have a comment, and a Zip64 locator before it.
  const int64_t start = std::max<int64_t>(archive.size() - 65535 - 22 - 20, 0);
  SL_ASSIGN_OR_RETURN(const std::string tail,
                      archive.Peek(start, archive.size()));
  const size_t end =
      tail.size() < 22 ? tail.npos : tail.rfind("PK\5\6", tail.size() - 22);
  if (end == std::string::npos) {
    return BadData("it is truncated: it has no central directory");
  }
  int64_t disk = ZipField(tail, end + 4, 2);
  ZipDirectory directory = {ZipField(tail, end + 16, 4),
                            ZipField(tail, end + 12, 4)};
  if (end >= 20 && tail.compare(end - 20, 4, "PK\6\7") == 0) {
    const int64_t at = ZipField(tail, end - 12, 8);
    if (at < 0) return DamagedDirectory();
    SL_ASSIGN_OR_RETURN(const std::string large, archive.Peek(at, 56));
    disk = ZipField(tail, end - 4, 4) > 1 ? 1 : 0;
    if (disk == 0 && !large.starts_with("PK\6\6")) return DamagedDirectory();
    directory = {ZipField(large, 48, 8), ZipField(large, 40, 8)};
  }
  if (disk != 0) {
    return BadData(
        "it is one part of a split archive; join the parts with `zip -s 0`");
  }
  if (directory.offset < 0 || directory.size < 0 ||
      directory.size > archive.size() - directory.offset) {
    return DamagedDirectory();
  }
  return directory;
}

// Takes from the extra fields those numbers that did not fit the header.
void ReadZip64(std::string_view extra,
               std::initializer_list<int64_t*> numbers) {
  while (extra.size() >= 4 && ZipField(extra, 0, 2) != 1) {
    extra.remove_prefix(
        std::min<size_t>(4 + ZipField(extra, 2, 2), extra.size()));
  }
  size_t at = 4;
  for (int64_t* const number : numbers) {
    if (*number != kInZip64 || at + 8 > extra.size()) continue;
    *number = ZipField(extra, at, 8);
    at += 8;
  }
}

// Leaves the size of its data in `span`.
absl::StatusOr<Member> ParseMember(std::string_view header,
                                   std::string_view name,
                                   std::string_view extra) {
  Member member = {.name = std::string(name),
                   .offset = ZipField(header, 42, 4),
                   .span = ZipField(header, 20, 4),
                   .size = ZipField(header, 24, 4),
                   .checksum = static_cast<uint32_t>(ZipField(header, 16, 4))};
  ReadZip64(extra, {&member.size, &member.span, &member.offset});
  const bool from_unix = ZipField(header, 5, 1) == 3;
  // Some writers for Windows ignore the rule on slashes.
  if (!from_unix) std::ranges::replace(member.name, '\\', '/');
  member.name = std::string(RelativeName(member.name));
  const int64_t method = ZipField(header, 10, 2);
  const bool encrypted = ZipField(header, 8, 2) % 2 == 1;
  if (encrypted || (method != 0 && method != 8)) {
    return BadData("its member ", Quote(member.name),
                   encrypted ? " is encrypted"
                             : Cat(" is compressed by method ", method,
                                   ", and only deflate is read"),
                   "; unpack it with `7z x`");
  }
  member.kind = from_unix && S_ISLNK(ZipField(header, 40, 2)) ? Member::kSpecial
                : method == 0 ? Member::kZipStored
                              : Member::kZipDeflated;
  if (member.size < 0 || member.span < 0 || member.offset < 0 ||
      (method == 0 && member.size != member.span)) {
    return DamagedDirectory();
  }
  return member;
}

}  // namespace

absl::StatusOr<std::vector<Member>> ListZip(ByteSource& archive) {
  SL_ASSIGN_OR_RETURN(const ZipDirectory directory, FindDirectory(archive));
  std::vector<Member> members;
  for (int64_t at = directory.offset; at < directory.offset + directory.size;) {
    SL_ASSIGN_OR_RETURN(const std::string header,
                        archive.Peek(at, kCentralHeaderBytes));
    const int64_t name_size = ZipField(header, 28, 2);
    const int64_t text_size = name_size + ZipField(header, 30, 2);
    at += kCentralHeaderBytes;
    SL_ASSIGN_OR_RETURN(const std::string text, archive.Peek(at, text_size));
    if (!header.starts_with("PK\1\2") || at + text_size > archive.size()) {
      return DamagedDirectory();
    }
    at += text_size + ZipField(header, 32, 2);
    if (std::cmp_greater(name_size, kMostMemberNameBytes) ||
        members.size() >= kMostMembers) {
      return BadData("it is beyond the limits of ", kMostMembers,
                     " members and ", kMostMemberNameBytes, " bytes in a name");
    }
    SL_ASSIGN_OR_RETURN(
        members.emplace_back(),
        ParseMember(header, std::string_view(text).substr(0, name_size),
                    std::string_view(text).substr(name_size)));
  }
  // Only a member's own header says how long that is, so its span goes up to
  // the next. Members that overlap are how zip bombs are made.
  std::ranges::sort(members, {}, &Member::offset);
  int64_t next = directory.offset;
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    const int64_t room = std::exchange(next, member->offset) - member->offset;
    if (room < kLocalHeaderBytes || member->span > room - kLocalHeaderBytes) {
      return DamagedDirectory();
    }
    member->span = room;
  }
  std::erase_if(members, [](const Member& member) {
    return member.name.empty() || member.name.ends_with('/');
  });
  return members;
}

absl::StatusOr<std::unique_ptr<ByteSource>> OpenZipMember(
    const Member& member, std::unique_ptr<ByteSource> span) {
  SL_ASSIGN_OR_RETURN(const std::string header,
                      span->Peek(0, kLocalHeaderBytes));
  const int64_t start =
      kLocalHeaderBytes + ZipField(header, 26, 2) + ZipField(header, 28, 2);
  // A writer that cannot seek gives the CRC only after the data.
  const int64_t crc = ZipField(header, 14, 4);
  if (!header.starts_with("PK\3\4") || (crc != 0 && crc != member.checksum)) {
    return nullptr;
  }
  if (member.kind == Member::kZipStored) {
    if (member.size > span->size() - start) return nullptr;
    return SliceBytes(std::move(span), start, start + member.size);
  }
  if (member.size > kMostInflatedMemberBytes) {
    return BadData("it unpacks to ", member.size,
                   " bytes, beyond the limit of ", kMostInflatedMemberBytes,
                   "; unpack the archive with `unzip`");
  }
  SL_ASSIGN_OR_RETURN(
      std::string bytes,
      InflateWhole(*span, start, Framing::kRawDeflate, member.size));
  if (std::ssize(bytes) != member.size ||
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) !=
          member.checksum) {
    return BadData("it is damaged: its CRC is wrong");
  }
  return OwnedBytes(std::move(bytes));
}

}  // namespace shapeline::internal
