#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "shapeline/pipeline/internal/open/index_file.h"

namespace shapeline::internal {

// Numbers in as few bytes each as the largest needs.
class WordTable {
 public:
  WordTable() = default;
  explicit WordTable(absl::Span<const int64_t> words);
  // From the `bytes` of a table of that size.
  WordTable(Blob bytes, int64_t size)
      : bytes_(std::move(bytes)),
        size_(size),
        width_(size > 0 ? std::ssize(bytes_.bytes) / size : 0) {}

  int64_t size() const { return size_; }
  const Blob& bytes() const { return bytes_; }

  int64_t operator[](int64_t index) const {
    const char* const at = bytes_.bytes.data() + index * width_;
    return width_ == 1   ? Load<uint8_t>(at)
           : width_ == 2 ? Load<uint16_t>(at)
           : width_ == 4 ? Load<uint32_t>(at)
                         : Load<int64_t>(at);
  }

  // The same for any width. It is part of the loader state's format.
  uint64_t Fingerprint(uint64_t seed) const;

 private:
  template <typename T>
  static int64_t Load(const char* at) {
    T word;
    std::memcpy(&word, at, sizeof(word));
    return word;
  }

  Blob bytes_;
  int64_t size_ = 0;
  int64_t width_ = 0;
};

}  // namespace shapeline::internal
