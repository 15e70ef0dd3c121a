#include "shapeline/storage/internal/byte_source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

class FileSource final : public ByteSource {
 public:
  explicit FileSource(int descriptor) : descriptor_(descriptor) {}
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  absl::Status ReadHead() {
    struct stat info = {};
    if (fstat(descriptor_, &info) != 0 || !S_ISREG(info.st_mode)) {
      return BadData("it is not a regular file");
    }
    size_ = info.st_size;
    SL_ASSIGN_OR_RETURN(head_size_, ReadFile(0, absl::MakeSpan(head_)));
    return absl::OkStatus();
  }

  int64_t size() const override { return size_; }

  absl::StatusOr<int64_t> Read(int64_t offset,
                               absl::Span<std::byte> out) override {
    if (offset < 0 || offset >= size_) return 0;
    if (offset + std::ssize(out) > head_size_) return ReadFile(offset, out);
    std::copy_n(head_.begin() + offset, out.size(), out.begin());
    return std::ssize(out);
  }

 private:
  absl::StatusOr<int64_t> ReadFile(int64_t offset,
                                   absl::Span<std::byte> out) const {
    int64_t done = 0;
    while (done < std::ssize(out)) {
      const ssize_t got = pread(descriptor_, out.data() + done,
                                out.size() - done, offset + done);
      if (got == 0) break;
      if (got < 0 && errno != EINTR) {
        return absl::ErrnoToStatus(errno, "cannot read the file");
      }
      done += std::max<ssize_t>(got, 0);
    }
    return done;
  }

  int descriptor_;
  int64_t size_ = 0;
  // Parsers read a header a few bytes at a time.
  std::array<std::byte, 512> head_ = {};
  int64_t head_size_ = 0;
};

class SliceSource final : public ByteSource {
 public:
  SliceSource(std::unique_ptr<ByteSource> whole, int64_t begin, int64_t end)
      : whole_(std::move(whole)), begin_(begin), size_(end - begin) {}

  int64_t size() const override { return size_; }

  absl::StatusOr<int64_t> Read(int64_t offset,
                               absl::Span<std::byte> out) override {
    if (offset < 0 || offset >= size_) return 0;
    return whole_->Read(begin_ + offset, out.subspan(0, size_ - offset));
  }

 private:
  std::unique_ptr<ByteSource> whole_;
  int64_t begin_;
  int64_t size_;
};

}  // namespace

absl::Status ByteSource::ReadExactly(int64_t offset, void* out, int64_t size) {
  SL_ASSIGN_OR_RETURN(
      const int64_t got,
      Read(offset, absl::MakeSpan(static_cast<std::byte*>(out), size)));
  if (got == size) return absl::OkStatus();
  return BadData("it is truncated: it ends before byte ", offset + size);
}

absl::StatusOr<std::string> ByteSource::Peek(int64_t offset, int64_t most) {
  std::string bytes(std::clamp<int64_t>(size() - offset, 0, most), '\0');
  SL_RETURN_IF_ERROR(ReadExactly(offset, bytes.data(), std::ssize(bytes)));
  return bytes;
}

uint64_t BigEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes)
    number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

uint64_t LittleEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    number = number << 8 | static_cast<uint8_t>(*byte);
  }
  return number;
}

absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for ever.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot open the file");
  auto file = std::make_unique<FileSource>(descriptor);
  SL_RETURN_IF_ERROR(file->ReadHead());
  return file;
}

std::unique_ptr<ByteSource> SliceBytes(std::unique_ptr<ByteSource> whole,
                                       int64_t begin, int64_t end) {
  if (begin == 0 && end == whole->size()) return whole;
  return std::make_unique<SliceSource>(std::move(whole), begin, end);
}

}  // namespace shapeline::internal
