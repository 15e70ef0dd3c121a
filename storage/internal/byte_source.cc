#include "shapeline/storage/internal/byte_source.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace shapeline::internal {
namespace {

class MemorySource final : public ByteSource {
 public:
  MemorySource(std::string_view bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}

  int64_t size() const override { return std::ssize(bytes_); }

  absl::StatusOr<int64_t> Read(int64_t offset,
                               absl::Span<std::byte> out) override {
    if (offset < 0 || offset >= size()) return 0;
    return bytes_.copy(reinterpret_cast<char*>(out.data()), out.size(), offset);
  }

 private:
  std::string_view bytes_;
  std::shared_ptr<const void> owner_;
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

std::unique_ptr<ByteSource> BytesInMemory(std::string_view bytes,
                                          std::shared_ptr<const void> owner) {
  return std::make_unique<MemorySource>(bytes, std::move(owner));
}

std::unique_ptr<ByteSource> OwnedBytes(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return BytesInMemory(*owner, owner);
}

std::unique_ptr<ByteSource> SliceBytes(std::unique_ptr<ByteSource> whole,
                                       int64_t begin, int64_t end) {
  if (begin == 0 && end == whole->size()) return whole;
  return std::make_unique<SliceSource>(std::move(whole), begin, end);
}

}  // namespace shapeline::internal
