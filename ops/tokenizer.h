#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace shapeline {

// A tokenizer's special ids. One that it lacks is -1.
struct SpecialIds {
  int32_t start = -1;
  int32_t end = -1;
  int32_t pad = -1;
  int32_t unknown = -1;
};

// Turns text into subword ids and back. Implement it to bring any library's
// tokenizer to Tokenize. It is immutable, and called from many threads at once.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  // Without start and end ids. A text always gives the same ids.
  virtual absl::StatusOr<std::vector<int32_t>> Encode(
      std::string_view text) const = 0;
  virtual absl::StatusOr<std::string> Decode(
      absl::Span<const int32_t> ids) const = 0;

  // Every id is in [0, size()).
  virtual int32_t size() const = 0;
  virtual SpecialIds special_ids() const { return {}; }

  // A text that changes whenever the ids would, such as a hash of the model
  // file. Resume refuses a change of it, and cached lengths are kept under it.
  virtual std::string fingerprint() const = 0;
};

using TokenizerPtr = std::shared_ptr<const Tokenizer>;

// Reads a SentencePiece model of up to 256 MiB, such as T5's spiece.model or
// Llama 2's tokenizer.model, from a path or URL. The error names the file.
absl::StatusOr<TokenizerPtr> LoadSentencePiece(const std::string& path);

}  // namespace shapeline
