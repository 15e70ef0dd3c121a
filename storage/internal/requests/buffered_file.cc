#include "shapeline/storage/internal/requests/buffered_file.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/requests/fetcher.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {
namespace {

struct BufferSizes {
  int64_t head;
  int64_t least;
  int64_t most;
  // Reads this far apart still count as following each other.
  int64_t near;
};
constexpr BufferSizes kForFastStorage = {1 << 10, 4 << 10, 256 << 10, 4 << 10};
constexpr BufferSizes kForSlowStorage = {64 << 10, 64 << 10, 8 << 20, 1 << 20};

class BufferedFile final : public ByteSource {
 public:
  BufferedFile(std::shared_ptr<Client> client, FileRange range)
      : client_(std::move(client)),
        file_{std::move(range.path)},
        begin_(range.offset),
        end_(range.size == FileRange::kWholeFile
                 ? std::numeric_limits<int64_t>::max()
                 : range.offset + range.size) {}

  // Returns the size of the whole file.
  absl::StatusOr<int64_t> ReadHead() {
    SL_ASSIGN_OR_RETURN(head_, FindFetched(begin_));
    if (head_.bytes == nullptr) {
      SL_RETURN_IF_ERROR(Fill(head_, begin_, sizes().head));
    }
    end_ = std::clamp(head_.file_size, begin_, end_);
    return head_.file_size;
  }

  int64_t size() const override { return end_ - begin_; }

  absl::StatusOr<int64_t> Read(int64_t offset,
                               absl::Span<std::byte> out) override {
    if (offset < 0 || offset >= size()) return 0;
    out = out.subspan(0, size() - offset);
    int64_t done = 0;
    while (done < std::ssize(out)) {
      SL_ASSIGN_OR_RETURN(const int64_t got,
                          ReadSome(begin_ + offset + done, out.subspan(done)));
      if (got == 0) break;
      done += got;
    }
    return done;
  }

 private:
  const BufferSizes& sizes() const {
    return client_->slow() ? kForSlowStorage : kForFastStorage;
  }

  absl::StatusOr<int64_t> ReadSome(int64_t at, absl::Span<std::byte> out) {
    if (head_.Holds(at)) return CopyFrom(head_, at, out);
    if (last_.Holds(at)) return CopyFrom(last_, at, out);
    SL_ASSIGN_OR_RETURN(Chunk fetched, FindFetched(at));
    if (fetched.Holds(at)) {
      last_ = std::move(fetched);
      return CopyFrom(last_, at, out);
    }
    const BufferSizes& limits = sizes();
    const int64_t ahead = at - read_end_;
    const int64_t behind = read_begin_ - at;
    const bool backwards = behind > 0 && behind < limits.near;
    const bool near = backwards || (ahead >= 0 && ahead < limits.near);
    buffer_size_ =
        std::clamp(near ? 4 * buffer_size_ : 0, limits.least, limits.most);
    // A copy would cost more than the calls that it saves.
    if (std::ssize(out) >= std::min(buffer_size_, 8 * limits.least)) {
      read_begin_ = at;
      read_end_ = at + std::ssize(out);
      return client_->Read(file_, at, out);
    }
    const int64_t from =
        backwards ? std::max(at + std::ssize(out) - buffer_size_, begin_) : at;
    SL_RETURN_IF_ERROR(Fill(last_, from, buffer_size_));
    return last_.Holds(at) ? CopyFrom(last_, at, out) : 0;
  }

  static int64_t CopyFrom(const Chunk& chunk, int64_t at,
                          absl::Span<std::byte> out) {
    const int64_t size =
        std::min(std::ssize(out), chunk.offset + chunk.size - at);
    std::copy_n(chunk.bytes.get() + (at - chunk.offset), size, out.data());
    return size;
  }

  absl::StatusOr<Chunk> FindFetched(int64_t at) const {
    const StorageScope* const scope = StorageScope::Current();
    if (scope == nullptr || scope->fetcher() == nullptr) return Chunk();
    absl::StatusOr<Chunk> chunk =
        scope->fetcher()->Find(file_.path, at, scope->stop());
    if (IsFatal(chunk.status())) scope->failure = chunk.status();
    return chunk;
  }

  absl::Status Fill(Chunk& chunk, int64_t at, int64_t size) {
    size = std::max<int64_t>(std::min(size, end_ - at), 1);
    chunk = {std::shared_ptr<std::byte[]>(new std::byte[size]), at};
    SL_ASSIGN_OR_RETURN(
        chunk.size,
        client_->Read(file_, at, absl::MakeSpan(chunk.bytes.get(), size)));
    chunk.file_size = file_.size;
    read_begin_ = at;
    read_end_ = at + chunk.size;
    return absl::OkStatus();
  }

  std::shared_ptr<Client> client_;
  Client::File file_;
  int64_t begin_;
  int64_t end_;
  Chunk head_;  // Parsers keep coming back to it.
  Chunk last_;
  int64_t buffer_size_ = 0;
  int64_t read_begin_ = 0;  // Of the last request.
  int64_t read_end_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ByteSource>> OpenBuffered(
    std::shared_ptr<Client> client, FileRange range, int64_t* file_size) {
  auto file =
      std::make_unique<BufferedFile>(std::move(client), std::move(range));
  SL_ASSIGN_OR_RETURN(const int64_t size, file->ReadHead());
  if (file_size != nullptr) *file_size = size;
  return file;
}

}  // namespace shapeline::internal
