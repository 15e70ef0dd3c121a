#include "shapeline/pipeline/internal/open/index_file.h"

#include <string>

#include "shapeline/base/atomic_file.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {
namespace {

constexpr uint64_t kMagic = 0x5845444e494c5300;  // "\0SLINDEX"
constexpr uint64_t kVersion = 2;

size_t PaddingAfter(size_t bytes) { return -bytes % 8; }

uint64_t Checksum(const Index& index) {
  uint64_t hash = 0;
  for (const auto& [key, section] : index) {
    hash = HashOf(hash, key, section.stamp);
    for (const Blob& part : section.parts) hash = HashOf(hash, part.bytes);
  }
  return hash;
}

// A mapping would turn a later change of the file into garbage or SIGBUS.
absl::StatusOr<Blob> ReadWholeFile(const std::filesystem::path& path) {
  SL_ASSIGN_OR_RETURN(const auto file, OpenFile(path));
  SL_ASSIGN_OR_RETURN(const std::string& magic, file->Peek(0, sizeof(kMagic)));
  if (LittleEndian(magic) != kMagic) {
    return BadData("it is not a Shapeline index");
  }
  const auto size = static_cast<size_t>(file->size());
  const std::shared_ptr<int64_t[]> words(new int64_t[size / 8 + 1]);
  SL_RETURN_IF_ERROR(file->ReadExactly(0, words.get(), file->size()));
  return Blob{{words, words.get()},
              {reinterpret_cast<const char*>(words.get()), size}};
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
  SL_ASSIGN_OR_RETURN(Blob file, ReadWholeFile(path));
  Parser parser(std::move(file));
  parser.Take(sizeof(kMagic));
  if (const uint64_t version = parser.Word();
      version < 1 || version > kVersion) {
    return BadData("it has format version ", version,
                   ", but this release reads versions 1 to ", kVersion);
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
