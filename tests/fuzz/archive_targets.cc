// Tar and zip archives, their sidecars, and the header facts in those.
#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/base/hash.h"
#include "shapeline/io/internal/facts/header_facts.h"
#include "shapeline/io/internal/facts/read_facts.h"
#include "shapeline/io/shard_index.h"
#include "shapeline/storage/internal/archive/sidecar.h"
#include "shapeline/storage/internal/archive/tar.h"
#include "shapeline/storage/internal/archive/zip.h"
#include "shapeline/testing/files.h"
#include "tests/fuzz/target.h"
#include "tests/io/sample_files.h"

namespace shapeline::fuzz {
namespace {

using internal::BytesInMemory;
using internal::Member;
using internal::MemberTable;

testing::NamedBytes SeedMembers() {
  const testing::TempFolder folder;
  folder.WriteWav("a.wav", testing::Tone(300, 20));
  const std::string npy = testing::NpyBytes("<i2", {1, 2}, "abcd");
  return {{"0.wav", folder.Read("a.wav")},
          {"0.txt", "hello"},
          {"a/1.png", testing::PngBytes({.rows = {0, 7}})},
          {"a/1.npy", npy},
          {"2.npz", testing::ZipBytes({{"a.npy", npy}, {"b.npy", npy}}, false)},
          {"2.bin", std::string(3, '\xff')}};
}

// Reads the member from where the table puts it.
void ReadMember(const Member& member, std::string_view archive) {
  if (member.kind == Member::kSpecial) return;
  auto span = BytesInMemory(archive.substr(member.offset, member.span));
  const auto bytes = member.kind == Member::kTar
                         ? OpenTarMember(member, std::move(span))
                         : OpenZipMember(member, std::move(span));
  if (!bytes.ok() || *bytes == nullptr) return;
  const auto all = (*bytes)->Peek(0, member.size);
  Require(all.ok() && std::ssize(*all) == member.size &&
              (*bytes)->size() == member.size,
          "a member has the size that was listed");
}

void CheckTable(const MemberTable& table, std::string_view archive) {
  MemberTable::Cursor seeker(table);
  for (MemberTable::Cursor cursor(table); cursor.Next();) {
    const Member& member = cursor.member();
    Require(seeker.Seek(member.name) && seeker.member().offset == member.offset,
            "each member is found by its name");
    Require(member.offset >= 0 && member.span >= 0 &&
                member.offset + member.span <= std::ssize(archive),
            "a member lies within the archive");
    ReadMember(member, archive);
  }
}

void CheckListed(absl::StatusOr<std::vector<Member>> members,
                 std::string_view archive) {
  if (!members.ok()) return;
  const absl::StatusOr<MemberTable> table =
      MemberTable::Of(*std::move(members));
  if (!table.ok()) return;
  Require(MemberTable::Parse(table->bytes(), std::ssize(archive)).ok(),
          "a sidecar can hold what was listed");
  CheckTable(*table, archive);
}

// Or few changes would get past a header's checksum.
std::string WithTarChecksums(std::string archive) {
  constexpr size_t kBlock = internal::kTarBlock;
  for (size_t at = 0; at + kBlock <= archive.size(); at += kBlock) {
    if (archive.compare(at + 257, 5, "ustar") != 0) continue;
    archive.replace(at + 148, 8, 8, ' ');
    int sum = 0;
    for (size_t i = 0; i < kBlock; ++i)
      sum += static_cast<uint8_t>(archive[at + i]);
    archive.replace(at + 148, 6, absl::StrFormat("%06o", sum));
  }
  return archive;
}

void FuzzTar(std::string_view input) {
  for (const std::string& archive :
       {std::string(input), WithTarChecksums(std::string(input))}) {
    CheckListed(internal::ListTar(*BytesInMemory(archive)), archive);
  }
}

Seeds TarSeeds() {
  Seeds seeds = {testing::TarBytes(SeedMembers())};
  // Extended headers, a long name and links, by the first member's type.
  for (const auto& [type, text] : {std::pair{'x', "12 path=a/b\n10 size=1\n"},
                                   {'L', "a/long/name"},
                                   {'1', ""},
                                   {'2', ""}}) {
    std::string archive = testing::TarBytes({{"first", text}, {"b", "1"}});
    archive[156] = type;
    archive[157] = 'b';
    seeds.push_back(WithTarChecksums(archive));
  }
  return seeds;
}

void FuzzZip(std::string_view input) {
  CheckListed(internal::ListZip(*BytesInMemory(input)), input);
}

Seeds ZipSeeds() {
  return {testing::ZipBytes(SeedMembers(), false),
          testing::ZipBytes(SeedMembers(), true)};
}

const std::string& SeedShard() {
  static const std::string shard = testing::TarBytes(SeedMembers());
  return shard;
}

// The input is the sidecar of SeedShard.
void FuzzSidecar(std::string_view input) {
  constexpr size_t kChecksumAt = 24;
  constexpr size_t kTableAt = 32;
  std::string sidecar(input);
  if (sidecar.size() >= kTableAt) {
    const uint64_t checksum = internal::HashBytes(input.substr(kTableAt));
    std::memcpy(&sidecar[kChecksumAt], &checksum, sizeof(checksum));
  }
  const absl::StatusOr<MemberTable> table =
      internal::ReadSidecar(*BytesInMemory(sidecar), std::ssize(SeedShard()));
  if (table.ok()) CheckTable(*table, SeedShard());
}

Seeds SidecarSeeds() {
  const testing::TempFolder folder;
  Require(WriteShardIndex(folder.Write("s.tar", SeedShard()), {.text_bytes = 9})
              .ok(),
          "a seed can be written");
  return {folder.Read("s.tar.slindex")};
}

void FuzzFacts(std::string_view input) {
  constexpr int64_t kMemberSize = 100;
  if (input.size() > internal::kMostFactsBytes) return;
  const auto facts = internal::ParseFacts(input, kMemberSize);
  if (!facts) return;
  const std::string encoded = EncodeFacts(*facts, kMemberSize);
  const auto again = internal::ParseFacts(encoded, kMemberSize);
  Require(again && EncodeFacts(*again, kMemberSize) == encoded,
          "facts survive their encoding");
}

Seeds FactsSeeds() {
  Seeds seeds;
  for (const auto& [name, bytes] : SeedMembers()) {
    const auto facts =
        internal::ReadFacts(FileOf(bytes)).value_or(std::nullopt);
    Require(facts.has_value(), "a seed can be read");
    if (facts) seeds.push_back(EncodeFacts(*facts, 5));
  }
  return seeds;
}

}  // namespace

std::vector<Target> ArchiveTargets() {
  return {{"tar", FuzzTar, TarSeeds},
          {"zip", FuzzZip, ZipSeeds},
          {"sidecar", FuzzSidecar, SidecarSeeds},
          {"header_facts", FuzzFacts, FactsSeeds}};
}

}  // namespace shapeline::fuzz
