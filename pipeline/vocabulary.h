#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace shapeline {

// How a text is cut into tokens.
enum class TokenUnit : uint8_t {
  kWhole,      // Not at all, as for the name of a class.
  kCharacter,  // Into Unicode code points.
  kWord,       // At runs of white space.
};

// The Unicode form that a text is given before it is cut.
enum class Normalization : uint8_t {
  kNone,
  kNfc,           // Letters and their accents are joined.
  kNfkc,          // Also, "²" becomes "2" and ligatures are taken apart.
  kNfkcCaseFold,  // Also, case is removed.
};

struct VocabularyOptions {
  TokenUnit unit = TokenUnit::kWhole;
  Normalization normalization = Normalization::kNone;

  // Ids that no text can spell. They come first, in this order.
  bool pad = false;      // Id 0, which is what batches are padded with.
  bool blank = false;    // For CTC.
  bool unknown = false;  // Stands for each token that the vocabulary lacks.

  bool operator==(const VocabularyOptions&) const = default;
};

// Numbers a set of tokens from 0, and says how a text is cut into them, so that
// fitting, encoding and scoring cannot disagree. It is a cheap immutable value.
class Vocabulary {
 public:
  // The tokens get their ids in order, after the special ones. A token that
  // appears twice is an error.
  static absl::StatusOr<Vocabulary> Create(
      std::vector<std::string> tokens, const VocabularyOptions& options = {});

  // A versioned form to store. Parse's errors give the line.
  std::string Serialize() const;
  static absl::StatusOr<Vocabulary> Parse(std::string_view text);

  const VocabularyOptions& options() const;

  // By id. The special ids count too, as "<pad>", "<blank>" and "<unknown>".
  const std::vector<std::string>& tokens() const;
  int32_t size() const { return static_cast<int32_t>(tokens().size()); }

  std::optional<int32_t> pad() const;
  std::optional<int32_t> blank() const;
  std::optional<int32_t> unknown() const;

  // Never gives a special id.
  std::optional<int32_t> Find(std::string_view token) const;

  // The text of these ids, with a space between words. Pad and blank give
  // nothing; an id beyond the vocabulary gives "<unknown>".
  std::string Decode(absl::Span<const int32_t> ids) const;

  bool operator==(const Vocabulary& other) const;

 private:
  struct Table;
  explicit Vocabulary(std::shared_ptr<const Table> table);

  std::shared_ptr<const Table> table_;
};

}  // namespace shapeline
