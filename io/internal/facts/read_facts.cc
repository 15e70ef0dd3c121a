#include "shapeline/io/internal/facts/read_facts.h"

#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/array/array_file.h"
#include "shapeline/io/internal/array/npz_archive.h"
#include "shapeline/io/internal/audio/audio_file.h"
#include "shapeline/io/internal/text/line_reader.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {
namespace {

using FactsContent = decltype(HeaderFacts::content);

// Lets each decoder in turn have a file that is opened, and fetched, once.
class BorrowedBytes final : public ByteSource {
 public:
  explicit BorrowedBytes(ByteSource& file) : file_(file) {}

  int64_t size() const override { return file_.size(); }
  absl::StatusOr<int64_t> Read(int64_t offset,
                               absl::Span<std::byte> out) override {
    return file_.Read(offset, out);
  }

 private:
  ByteSource& file_;
};

std::unique_ptr<ByteSource> Borrow(ByteSource& file) {
  return std::make_unique<BorrowedBytes>(file);
}

absl::StatusOr<FactsContent> ReadImageFacts(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const auto file, ImageFile::Open(Borrow(bytes), {}));
  SL_RETURN_IF_ERROR(file->CheckEnd());
  return file->header();
}

absl::StatusOr<FactsContent> ReadArrayFacts(ByteSource& bytes) {
  std::vector<std::string> members(1);
  SL_ASSIGN_OR_RETURN(const bool zip, IsZip(bytes));
  if (zip) {
    SL_ASSIGN_OR_RETURN(members, ListNpz(Borrow(bytes)));
  }
  ArrayFacts facts = {.arrays = {}, .several = members.size() > 1};
  // More would not fit, and each reads the file's directory again.
  members.resize(std::min<size_t>(members.size(), 128));
  for (const std::string& member : members) {
    const auto file = ArrayFile::OpenNumpy(Borrow(bytes), member, {});
    if (file.ok())
      facts.arrays.push_back({member, file->layout(), file->seekable()});
  }
  if (facts.arrays.empty()) return BadData("it has no array");
  return facts;
}

absl::StatusOr<FactsContent> ReadTextFacts(ByteSource& bytes) {
  std::string text;
  SL_RETURN_IF_ERROR(ReadWholeText(Borrow(bytes), {}, text));
  return TextFacts{std::move(text)};
}

absl::StatusOr<FactsContent> ReadAudioFacts(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const auto file, AudioFile::Open(Borrow(bytes), {}));
  SL_ASSIGN_OR_RETURN(const int64_t samples, file->Measure());
  return AudioFacts{{file->rate(), file->channels(), samples}, file->exact()};
}

}  // namespace

absl::StatusOr<std::optional<HeaderFacts>> ReadFacts(const std::string& path) {
  SL_ASSIGN_OR_RETURN(const auto bytes, OpenFile(path));
  for (const auto read :
       {ReadImageFacts, ReadArrayFacts, ReadTextFacts, ReadAudioFacts}) {
    absl::StatusOr<FactsContent> content =
        OrStorageFailure([&] { return read(*bytes); });
    if (content.ok()) return HeaderFacts{bytes->size(), *std::move(content)};
    if (IsFatal(content.status())) return content.status();
  }
  SL_ASSIGN_OR_RETURN(const std::string& start,
                      bytes->Peek(0, kNpySignature.size()));
  if (start == kNpySignature) return std::nullopt;
  return HeaderFacts{bytes->size(), OtherFacts()};
}

}  // namespace shapeline::internal
