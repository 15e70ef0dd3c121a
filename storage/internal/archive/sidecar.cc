#include "shapeline/storage/internal/archive/sidecar.h"

#include <utility>

#include "shapeline/base/atomic_file.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

struct SidecarHeader {
  uint64_t magic = 0x44524148534c5300;  // "\0SLSHARD"
  uint64_t version = 1;
  int64_t archive_size = 0;
  uint64_t checksum = 0;
};

constexpr int64_t kMostSidecarBytes = int64_t{1} << 30;

}  // namespace

absl::Status WriteSidecar(const std::string& path, const MemberTable& members,
                          int64_t archive_size) {
  if (members.bytes().size() + sizeof(SidecarHeader) > kMostSidecarBytes) {
    return BadData("the sidecar ", Quote(path),
                   " would be beyond the limit of ", kMostSidecarBytes,
                   " bytes; split the archive");
  }
  const SidecarHeader header = {.archive_size = archive_size,
                                .checksum = HashBytes(members.bytes())};
  return WriteAtomically(
      path, {{reinterpret_cast<const char*>(&header), sizeof(header)},
             members.bytes()});
}

absl::StatusOr<MemberTable> ReadSidecar(ByteSource& file,
                                        int64_t archive_size) {
  const SidecarHeader expected;
  SidecarHeader header;
  SL_RETURN_IF_ERROR(file.ReadExactly(0, &header, sizeof(header)));
  if (header.magic != expected.magic) return BadData("it is not a sidecar");
  if (header.version != expected.version) {
    return BadData("it has format version ", header.version,
                   ", but this release reads version ", expected.version);
  }
  if (header.archive_size != archive_size) {
    return BadData("it was written for an archive of ", header.archive_size,
                   " bytes, but this one has ", archive_size);
  }
  if (file.size() > kMostSidecarBytes) {
    return BadData("it is beyond the limit of ", kMostSidecarBytes, " bytes");
  }
  SL_ASSIGN_OR_RETURN(std::string bytes,
                      file.Peek(sizeof(header), file.size()));
  if (HashBytes(bytes) != header.checksum) return BadData("it is damaged");
  return MemberTable::Parse(std::move(bytes), archive_size);
}

}  // namespace shapeline::internal
