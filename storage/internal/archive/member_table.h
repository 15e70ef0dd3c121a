#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace shapeline::internal {

inline constexpr size_t kMostMemberNameBytes = 4096;
inline constexpr size_t kMostMembers = 20'000'000;
inline constexpr size_t kMostFactsBytes = 1024;

// A file in an archive. The numbers of the kinds are part of a sidecar's
// format.
struct Member {
  enum Kind : uint8_t { kTar, kZipStored, kZipDeflated, kSpecial };

  std::string name = {};
  Kind kind = kTar;
  int64_t offset = 0;  // Of its header.
  int64_t span = 0;    // With the header, and perhaps what follows it.
  int64_t size = 0;    // Once it is unpacked.
  // Of a tar member's header, or a zip member's contents.
  uint32_t checksum = 0;
  // What decoders would learn from its header. Only a sidecar has them.
  std::string facts = {};
};

// Without a leading "/" or "./".
std::string_view RelativeName(std::string_view name);

// An archive's members in the order of their names, in about 15 bytes each.
// docs/formats.md describes the encoding.
class MemberTable {
 public:
  // A place in the table, which must outlive it.
  class Cursor {
   public:
    explicit Cursor(const MemberTable& table) : table_(&table) {}

    const Member& member() const { return member_; }

    // Both return false at the end. A new cursor is before the first member.
    bool Next();
    // Goes to the first name that is not less. It is quick for one just ahead.
    bool Seek(std::string_view name);

   private:
    friend class MemberTable;

    const MemberTable* table_;
    size_t next_ = 0;   // In bytes.
    size_t count_ = 0;  // Of the members up to this one.
    Member member_;
  };

  // Two members of one name are an error.
  static absl::StatusOr<MemberTable> Of(std::vector<Member> members);

  // Checks every entry, so the bytes may come from anywhere.
  static absl::StatusOr<MemberTable> Parse(std::string bytes,
                                           int64_t archive_size);

  const std::string& bytes() const { return bytes_; }
  // After Parse: where the last tar member's data ends, or 0 for a zip.
  int64_t tar_end() const { return tar_end_; }

 private:
  std::string_view NameAt(size_t restart) const;

  std::string bytes_;
  // Where the entries begin that depend on no earlier one.
  std::vector<size_t> restarts_;
  int64_t tar_end_ = 0;
};

}  // namespace shapeline::internal
