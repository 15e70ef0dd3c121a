#include "shapeline/pipeline/internal/open/index_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "shapeline/base/atomic_file.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

constexpr uint64_t kMagic = 0x5845444e494c5300;  // "\0SLINDEX"
constexpr uint64_t kVersion = 1;

size_t PaddingAfter(size_t bytes) { return -bytes % 8; }

uint64_t Checksum(const Index& index) {
  uint64_t hash = 0;
  for (const auto& [key, section] : index) {
    hash = HashOf(hash, key, section.stamp);
    for (const Blob& part : section.parts) hash = HashOf(hash, part.bytes);
  }
  return hash;
}

absl::StatusOr<Blob> MapFile(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot open it");
  const absl::Cleanup closer = [file] { close(file); };
  struct stat info = {};
  if (fstat(file, &info) != 0 || info.st_size == 0) return Blob();
  const auto size = static_cast<size_t>(info.st_size);
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (memory == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map it");
  return Blob{
      std::shared_ptr<void>(memory, [size](void* m) { munmap(m, size); }),
      {static_cast<const char*>(memory), size}};
}

// Takes words and blobs off the front of a file; zeros once it has run out.
class Parser {
 public:
  explicit Parser(Blob file) : rest_(std::move(file)) {}

  bool ok() const { return ok_; }

  Blob Take(uint64_t size) {
    ok_ = ok_ && size <= rest_.bytes.size() / 8 * 8;
    if (!ok_) return {};
    Blob blob = {rest_.owner, rest_.bytes.substr(0, size)};
    rest_.bytes.remove_prefix(size + PaddingAfter(size));
    return blob;
  }

  uint64_t Word() {
    const Blob blob = Take(8);
    return ok_ ? blob.words()[0] : 0;
  }

 private:
  Blob rest_;
  bool ok_ = true;
};

}  // namespace

absl::Status WriteIndex(const std::filesystem::path& path, const Index& index) {
  std::vector<Blob> words;
  std::vector<std::string_view> pieces;
  const auto add_words = [&](std::vector<uint64_t> values) {
    pieces.push_back(words.emplace_back(Blob::Of(std::move(values))).bytes);
  };
  add_words({kMagic, kVersion, Checksum(index), index.size()});
  for (const auto& [key, section] : index) {
    add_words({key, section.stamp, section.parts.size()});
    for (const Blob& part : section.parts) {
      add_words({part.bytes.size()});
      pieces.push_back(part.bytes);
      pieces.emplace_back("\0\0\0\0\0\0\0", PaddingAfter(part.bytes.size()));
    }
  }
  return WriteAtomically(path, pieces);
}

absl::StatusOr<Index> ReadIndex(const std::filesystem::path& path) {
  SL_ASSIGN_OR_RETURN(Blob file, MapFile(path));
  Parser parser(std::move(file));
  if (parser.Word() != kMagic) return BadData("it is not a Shapeline index");
  if (const uint64_t version = parser.Word(); version != kVersion) {
    return BadData("it has format version ", version,
                   ", but this release reads version ", kVersion);
  }
  const uint64_t checksum = parser.Word();
  Index index;
  for (uint64_t left = parser.Word(); left > 0 && parser.ok(); --left) {
    Section& section = index[parser.Word()];
    section.stamp = parser.Word();
    for (uint64_t parts = parser.Word(); parts > 0 && parser.ok(); --parts) {
      section.parts.push_back(parser.Take(parser.Word()));
    }
  }
  if (!parser.ok() || Checksum(index) != checksum) {
    return BadData("it is damaged; save it again");
  }
  return index;
}

StringTable::StringTable(const std::vector<std::string>& strings) {
  std::vector<char> text;
  std::vector<int64_t> ends;
  ends.reserve(strings.size());
  for (const std::string& string : strings) {
    text.insert(text.end(), string.begin(), string.end());
    ends.push_back(std::ssize(text));
  }
  text_ = Blob::Of(std::move(text));
  ends_ = Blob::Of(std::move(ends));
}

uint64_t StringTable::Fingerprint() const {
  return HashOf(text_.bytes, ends_.bytes);
}

}  // namespace shapeline::internal
