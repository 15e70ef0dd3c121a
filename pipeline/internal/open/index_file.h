// The format of saved and cached indexes. docs/formats.md describes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace shapeline::internal {

// Immutable bytes, aligned to 8.
struct Blob {
  std::shared_ptr<const void> owner = {};
  std::string_view bytes = {};

  // Takes over a std::vector.
  template <typename T>
  static Blob Of(std::vector<T> items) {
    auto owner = std::make_shared<const std::vector<T>>(std::move(items));
    return {owner,
            {reinterpret_cast<const char*>(owner->data()),
             owner->size() * sizeof(T)}};
  }

  absl::Span<const int64_t> words() const {
    return {reinterpret_cast<const int64_t*>(bytes.data()), bytes.size() / 8};
  }
};

// What one stage worked out.
struct Section {
  // Of all that it was worked out from.
  uint64_t stamp = 0;
  std::vector<Blob> parts = {};
};

using Index = std::map<uint64_t, Section>;

absl::Status WriteIndex(const std::filesystem::path& path, const Index& index);

// Reads the whole file, and verifies its checksum.
absl::StatusOr<Index> ReadIndex(const std::filesystem::path& path);

// Strings, end to end in two blobs.
class StringTable {
 public:
  explicit StringTable(const std::vector<std::string>& strings);
  StringTable(Blob text, Blob ends)
      : text_(std::move(text)), ends_(std::move(ends)) {}

  int64_t size() const { return std::ssize(ends_.words()); }
  std::string_view operator[](int64_t index) const {
    const int64_t begin = index == 0 ? 0 : ends_.words()[index - 1];
    return text_.bytes.substr(begin, ends_.words()[index] - begin);
  }

  const Blob& text() const { return text_; }
  const Blob& ends() const { return ends_; }
  uint64_t Fingerprint() const;

 private:
  Blob text_;
  Blob ends_;
};

}  // namespace shapeline::internal
