#include "shapeline/train/internal/words.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

constexpr char kPieceWordMark[] = "\u2581";

// Unicode's property White_Space, at which TokenUnit::kWord cuts too. The
// trainer does not link the Unicode library; a test holds the two together.
bool IsUnicodeSpace(std::string_view code_point) {
  if (code_point.size() == 1)
    return code_point == " " || (code_point >= "\t" && code_point <= "\r");
  constexpr std::string_view kOthers[] = {"\xC2\x85", "\u00A0", "\u1680",
                                          "\u2028",   "\u2029", "\u202F",
                                          "\u205F",   "\u3000"};
  return (code_point >= "\u2000" && code_point <= "\u200A") ||
         std::ranges::count(kOthers, code_point) > 0;
}

// Removes it from the text, which must not be empty.
std::string_view TakeCodePoint(std::string_view& text) {
  size_t size = 1;
  while (size < text.size() && (text[size] & 0xC0) == 0x80) ++size;
  const std::string_view first = text.substr(0, size);
  text.remove_prefix(size);
  return first;
}

bool HasSentencePieces(const Vocabulary& vocabulary) {
  return std::ranges::any_of(vocabulary.tokens(), [](const std::string& token) {
    return token.starts_with(kPieceWordMark);
  });
}

}  // namespace

TextParts SplitIntoWords(std::string_view text) {
  TextParts words;
  for (bool within = false; !text.empty();) {
    const std::string_view next = TakeCodePoint(text);
    if (IsUnicodeSpace(next)) {
      within = false;
    } else if (within) {
      words.back() = {words.back().data(), words.back().size() + next.size()};
    } else {
      words.push_back(next);
      within = true;
    }
  }
  return words;
}

TextParts SplitIntoCharacters(std::string_view text) {
  TextParts characters;
  for (std::string_view word : SplitIntoWords(text)) {
    if (!characters.empty()) characters.emplace_back(" ");
    while (!word.empty()) characters.push_back(TakeCodePoint(word));
  }
  return characters;
}

WordDecoder::WordDecoder(const Vocabulary& vocabulary)
    : vocabulary_(&vocabulary), has_pieces_(HasSentencePieces(vocabulary)) {}

std::string WordDecoder::Decode(absl::Span<const int32_t> ids) const {
  std::string text = vocabulary_->Decode(ids);
  if (has_pieces_) {
    // Vocabulary::Decode puts a space between any tokens but characters.
    const bool spaced = vocabulary_->options().unit != TokenUnit::kCharacter;
    text = absl::StrReplaceAll(
        text, {{" ", spaced ? "" : " "}, {kPieceWordMark, " "}});
  }
  return Join(SplitIntoWords(text), " ");
}

bool WordDecoder::HasWordBoundaries() const {
  return has_pieces_ || vocabulary_->options().unit == TokenUnit::kWord ||
         vocabulary_->Find(" ").has_value();
}

}  // namespace shapeline::nn::internal
