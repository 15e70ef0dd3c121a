#include "shapeline/storage/internal/archive/tar.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kMostExtendedHeaderBytes = 1 << 20;
// Writers pad to a whole record, of 10 KiB unless they are told otherwise.
constexpr int64_t kMostPaddingBytes = 4 << 20;

std::string_view UpToZero(std::string_view field) {
  return field.substr(0, field.find('\0'));
}

std::optional<int64_t> ParseDigits(std::string_view text, int base) {
  int64_t number = 0;
  const auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || stop != text.data() + text.size() || number < 0) {
    return std::nullopt;
  }
  return number;
}

// In octal, or in base 256 if its first bit is set.
std::optional<int64_t> HeaderNumber(std::string_view field) {
  if (field.starts_with('\x80')) {
    const std::string_view high = field.substr(1, field.size() - 8);
    if (high.find_first_not_of('\0') != std::string_view::npos) {
      return std::nullopt;
    }
    return BigEndian(field.substr(1 + high.size()));
  }
  field = UpToZero(field);
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  field = field.substr(0, field.find(' '));
  return field.empty() ? 0 : ParseDigits(field, 8);
}

uint32_t HeaderHash(std::string_view block) {
  // With the kind, three bytes of a table.
  return HashBytes(block) % (1U << 19);
}

class TarWalker {
 public:
  explicit TarWalker(ByteSource& archive) : archive_(archive) {}

  absl::StatusOr<std::vector<Member>> Walk() {
    int64_t zeros = 0;
    // Zeros end an archive, but another may have been appended to it.
    while (archive_.size() - at_ >= kTarBlock && zeros <= kMostPaddingBytes) {
      SL_RETURN_IF_ERROR(archive_.ReadExactly(at_, block_.data(), kTarBlock));
      if (header().find_first_not_of('\0') == std::string_view::npos) {
        zeros += kTarBlock;
        at_ += kTarBlock;
        continue;
      }
      zeros = 0;
      SL_RETURN_IF_ERROR(ReadEntry());
    }
    if (zeros > kMostPaddingBytes) {
      return BadData("it is damaged: it has only zeros from byte ", at_ - zeros,
                     " on, as after an interrupted download");
    }
    if (zeros == 0) {
      return BadData(
          "it is truncated, or its writer was not closed: it ends after ",
          CountOf(std::ssize(members_), "member"), " with no end marker");
    }
    SL_RETURN_IF_ERROR(ResolveHardLinks());
    return std::move(members_);
  }

 private:
  // What extended headers say of the next member.
  struct Overrides {
    std::optional<std::string> name;
    std::optional<std::string> link;
    std::optional<int64_t> size;
    bool sparse = false;
  };

  std::string_view header() const { return {block_.data(), block_.size()}; }

  absl::Status Damaged(std::string_view what) const {
    return BadData("it is damaged: ", what, " at byte ", at_, " is not valid");
  }

  absl::Status ReadEntry() {
    const char type = header()[156];
    const bool extended =
        type == 'x' || type == 'X' || type == 'g' || type == 'L' || type == 'K';
    std::optional<int64_t> size = HeaderNumber(header().substr(124, 12));
    if (!extended && next_.size) size = next_.size;
    if (!IsTarHeader(header()) || !size) return Damaged("the header");
    if (type >= '1' && type <= '6') size = 0;  // Links, devices and folders.
    if (*size > archive_.size() - at_ - kTarBlock) {
      return BadData("it is truncated: it ends within ", Quote(Name()));
    }
    SL_RETURN_IF_ERROR(extended ? ReadExtended(type, *size)
                                : AddMember(type, *size));
    at_ += kTarBlock + (*size + kTarBlock - 1) / kTarBlock * kTarBlock;
    return absl::OkStatus();
  }

  std::string Name() const {
    if (next_.name) return *next_.name;
    const bool ustar = UpToZero(header().substr(257, 6)) == "ustar";
    std::string name(ustar ? UpToZero(header().substr(345, 155)) : "");
    if (!name.empty()) name += '/';
    return name.append(UpToZero(header().substr(0, 100)));
  }

  absl::Status ReadExtended(char type, int64_t size) {
    if (size > kMostExtendedHeaderBytes) {
      return BadData("the extended header at byte ", at_, " has ", size,
                     " bytes, beyond the limit of ", kMostExtendedHeaderBytes);
    }
    SL_ASSIGN_OR_RETURN(const std::string text,
                        archive_.Peek(at_ + kTarBlock, size));
    if (type == 'L') next_.name = UpToZero(text);
    if (type == 'K') next_.link = UpToZero(text);
    return type == 'x' || type == 'X' ? ReadPaxRecords(text) : absl::OkStatus();
  }

  // Each is "LENGTH KEY=VALUE\n", where the length counts all of that.
  absl::Status ReadPaxRecords(std::string_view rest) {
    while (!rest.empty() && rest.front() != '\0') {
      const size_t space = rest.find(' ');
      const auto length = static_cast<size_t>(
          ParseDigits(rest.substr(0, space), 10).value_or(0));
      const size_t equals = rest.substr(0, length).find('=');
      if (length > rest.size() || equals == std::string_view::npos ||
          equals + 2 > length) {
        return Damaged("the extended header");
      }
      const std::string_view key = rest.substr(space + 1, equals - space - 1);
      const std::string_view value =
          rest.substr(equals + 1, length - equals - 2);
      if (key == "path") next_.name = value;
      if (key == "linkpath") next_.link = value;
      if (key == "size") {
        next_.size = ParseDigits(value, 10);
        if (!next_.size) return Damaged("the extended header");
      }
      next_.sparse |= key.starts_with("GNU.sparse.");
      rest.remove_prefix(length);
    }
    return absl::OkStatus();
  }

  absl::Status AddMember(char type, int64_t size) {
    const std::string name(RelativeName(Name()));
    const Overrides given = std::exchange(next_, {});
    if (type == 'S' || given.sparse) {
      return BadData("its member ", Quote(name),
                     " is sparse; unpack it with `tar -xf`, or write it again "
                     "without --sparse");
    }
    if (name.size() > kMostMemberNameBytes || members_.size() >= kMostMembers) {
      return BadData("at byte ", at_, " it is beyond the limits of ",
                     kMostMembers, " members and ", kMostMemberNameBytes,
                     " bytes in a name");
    }
    if (type == '5' || type == 'D' || type == 'V' || name.empty() ||
        name.ends_with('/')) {
      return absl::OkStatus();
    }
    if (type == '1') {
      const std::string target(RelativeName(
          given.link ? *given.link : UpToZero(header().substr(157, 100))));
      // So tar stores a file that it was given twice.
      if (target == name) return absl::OkStatus();
      links_[target].push_back(members_.size());
    }
    const bool regular = type == '0' || type == '\0' || type == '7';
    members_.push_back({name, regular ? Member::kTar : Member::kSpecial, at_,
                        kTarBlock + size, size, HeaderHash(header())});
    return absl::OkStatus();
  }

  absl::Status ResolveHardLinks() {
    for (size_t i = 0; i < members_.size() && !links_.empty(); ++i) {
      const auto links = links_.extract(members_[i].name);
      if (links.empty()) continue;
      for (const size_t link : links.mapped()) {
        std::string name = members_[link].name;
        members_[link] = members_[i];
        members_[link].name = std::move(name);
      }
    }
    if (links_.empty()) return absl::OkStatus();
    return BadData("it has a hard link to ", Quote(links_.begin()->first),
                   ", but no such member");
  }

  ByteSource& archive_;
  int64_t at_ = 0;
  std::array<char, kTarBlock> block_ = {};
  Overrides next_;
  std::vector<Member> members_;
  absl::flat_hash_map<std::string, std::vector<size_t>> links_;  // By target.
};

}  // namespace

bool IsTarHeader(std::string_view block) {
  if (std::ssize(block) < kTarBlock) return false;
  // The checksum's own field counts as blanks. Old writers summed signed bytes.
  int64_t sum = 0;
  int64_t high_bytes = 0;
  for (int i = 0; i < kTarBlock; ++i) {
    const auto byte =
        static_cast<uint8_t>(i >= 148 && i < 156 ? ' ' : block[i]);
    sum += byte;
    high_bytes += byte >> 7;
  }
  const std::optional<int64_t> stated = HeaderNumber(block.substr(148, 8));
  return stated == sum || stated == sum - 256 * high_bytes;
}

absl::StatusOr<std::vector<Member>> ListTar(ByteSource& archive) {
  return TarWalker(archive).Walk();
}

absl::StatusOr<std::unique_ptr<ByteSource>> OpenTarMember(
    const Member& member, std::unique_ptr<ByteSource> span) {
  std::array<char, kTarBlock> header;
  if (span->size() != member.span || member.span < kTarBlock) return nullptr;
  SL_RETURN_IF_ERROR(span->ReadExactly(0, header.data(), kTarBlock));
  if (HeaderHash({header.data(), header.size()}) != member.checksum) {
    return nullptr;
  }
  return SliceBytes(std::move(span), kTarBlock, member.span);
}

}  // namespace shapeline::internal
