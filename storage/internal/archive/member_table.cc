#include "shapeline/storage/internal/archive/member_table.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/varint.h"
#include "shapeline/storage/internal/archive/tar.h"

namespace shapeline::internal {
namespace {

constexpr size_t kRestartInterval = 16;

// Members mostly follow each other, so an offset is given from here.
uint64_t EndOf(const Member& member) {
  return static_cast<uint64_t>(member.offset) + member.span;
}

void AppendEntry(const Member& before, const Member& member, std::string& out) {
  const size_t shared =
      std::ranges::mismatch(before.name, member.name).in1 - before.name.begin();
  AppendVarint(shared, out);
  AppendSized(std::string_view(member.name).substr(shared), out);
  const auto jump = static_cast<int64_t>(member.offset - EndOf(before));
  AppendVarint(jump < 0 ? ~jump * 2 + 1 : jump * 2, out);
  AppendVarint(member.size, out);
  AppendVarint(uint64_t{member.checksum} << 2 | member.kind, out);
  if (member.kind != Member::kTar) AppendVarint(member.span, out);
  AppendSized(member.facts, out);
}

}  // namespace

std::string_view RelativeName(std::string_view name) {
  while (name.starts_with('/') || name.starts_with("./")) name.remove_prefix(1);
  return name;
}

bool MemberTable::Cursor::Next() {
  if (next_ >= table_->bytes_.size()) return false;
  const bool restart = count_ % kRestartInterval == 0;
  VarintReader in(std::string_view(table_->bytes_).substr(next_));
  const uint64_t shared = in.Number();
  if (shared > (restart ? 0 : member_.name.size())) return false;
  member_.name.resize(shared);
  member_.name += in.Sized();
  const uint64_t jump = in.Number();
  member_.offset =
      static_cast<int64_t>((restart ? 0 : EndOf(member_)) +
                           (jump % 2 == 1 ? ~(jump / 2) : jump / 2));
  const uint64_t size = in.Number();
  member_.size = static_cast<int64_t>(size);
  const uint64_t word = in.Number();
  member_.kind = static_cast<Member::Kind>(word % 4);
  member_.checksum = static_cast<uint32_t>(word / 4);
  member_.span = static_cast<int64_t>(
      member_.kind == Member::kTar ? size + kTarBlock : in.Number());
  member_.facts = in.Sized();
  if (!in.ok()) return false;
  next_ = table_->bytes_.size() - in.rest().size();
  ++count_;
  return true;
}

bool MemberTable::Cursor::Seek(std::string_view name) {
  const std::vector<size_t>& restarts = table_->restarts_;
  const int order = count_ > 0 ? member_.name.compare(name) : 1;
  if (order == 0) return true;
  const size_t far = count_ / kRestartInterval + 1;
  if (order > 0 ||
      (far < restarts.size() && table_->NameAt(restarts[far]) <= name)) {
    const auto after = std::ranges::upper_bound(
        restarts, name, {}, [&](size_t at) { return table_->NameAt(at); });
    const size_t index = std::max<ptrdiff_t>(after - restarts.begin() - 1, 0);
    next_ = restarts.empty() ? 0 : restarts[index];
    count_ = index * kRestartInterval;
  }
  while (Next()) {
    if (member_.name >= name) return true;
  }
  return false;
}

std::string_view MemberTable::NameAt(size_t restart) const {
  VarintReader in(std::string_view(bytes_).substr(restart));
  in.Number();
  return in.Sized();
}

absl::StatusOr<MemberTable> MemberTable::Of(std::vector<Member> members) {
  std::ranges::sort(members, {}, &Member::name);
  MemberTable table;
  const Member none;
  for (size_t i = 0; i < members.size(); ++i) {
    if (i > 0 && members[i].name == members[i - 1].name) {
      return BadData("it has two members named ", Quote(members[i].name),
                     "; write it again with one");
    }
    const bool restart = i % kRestartInterval == 0;
    if (restart) table.restarts_.push_back(table.bytes_.size());
    AppendEntry(restart ? none : members[i - 1], members[i], table.bytes_);
  }
  table.bytes_.shrink_to_fit();
  return table;
}

absl::StatusOr<MemberTable> MemberTable::Parse(std::string bytes,
                                               int64_t archive_size) {
  MemberTable table;
  table.bytes_ = std::move(bytes);
  Cursor cursor(table);
  const Member& member = cursor.member();
  for (std::string before; cursor.next_ < table.bytes_.size();
       before = member.name) {
    if (cursor.count_ % kRestartInterval == 0) {
      table.restarts_.push_back(cursor.next_);
    }
    if (!cursor.Next() || cursor.count_ > kMostMembers ||
        member.name <= before || member.name.size() > kMostMemberNameBytes ||
        member.facts.size() > kMostFactsBytes || member.offset < 0 ||
        member.size < 0 || member.span < 0 || member.offset > archive_size ||
        member.span > archive_size - member.offset) {
      return BadData("it is damaged");
    }
    if (member.kind == Member::kTar) {
      table.tar_end_ = std::max(table.tar_end_, member.offset + member.span);
    }
  }
  table.restarts_.shrink_to_fit();
  return table;
}

}  // namespace shapeline::internal
