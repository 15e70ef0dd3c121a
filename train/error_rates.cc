#include "shapeline/train/error_rates.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/str_replace.h"
#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/word_boundaries.h"

namespace shapeline::nn {
namespace internal {
namespace {

using TextParts = std::vector<std::string_view>;

constexpr char kPieceWordMark[] = "\u2581";

// Levenshtein's distance.
template <typename Items>
ErrorCount CountEditsBetween(const Items& reference, const Items& hypothesis) {
  std::vector<int64_t> costs(reference.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const auto& item : hypothesis) {
    int64_t diagonal = costs[0]++;
    for (size_t i = 1; i < costs.size(); ++i) {
      const int64_t replaced = diagonal + (item == reference[i - 1] ? 0 : 1);
      diagonal = costs[i];
      costs[i] = std::min({replaced, costs[i] + 1, costs[i - 1] + 1});
    }
  }
  return {costs.back(), std::ssize(reference)};
}

// Unicode's property White_Space, at which TokenUnit::kWord cuts too.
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

absl::StatusOr<double> CorpusErrorRate(
    const char* caller, ErrorCount (*count)(std::string_view, std::string_view),
    absl::Span<const std::string> references,
    absl::Span<const std::string> hypotheses) {
  if (references.empty() || references.size() != hypotheses.size()) {
    return Invalid(caller,
                   ": expected some references and as many hypotheses, but "
                   "found ",
                   references.size(), " and ", hypotheses.size());
  }
  ErrorCount total;
  for (size_t i = 0; i < references.size(); ++i)
    total += count(references[i], hypotheses[i]);
  return total.rate();
}

bool HasSentencePieces(const Vocabulary& vocabulary) {
  return std::ranges::any_of(vocabulary.tokens(), [](const std::string& token) {
    return token.starts_with(kPieceWordMark);
  });
}

}  // namespace

bool HasWordBoundaries(const Vocabulary& vocabulary) {
  return vocabulary.options().unit == TokenUnit::kWord ||
         vocabulary.Find(" ").has_value() || HasSentencePieces(vocabulary);
}

}  // namespace internal

double ErrorCount::rate() const {
  return static_cast<double>(edits) /
         static_cast<double>(std::max<int64_t>(length, 1));
}

ErrorCount& ErrorCount::operator+=(const ErrorCount& more) {
  edits += more.edits;
  length += more.length;
  return *this;
}

ErrorCount CountWordErrors(std::string_view reference,
                           std::string_view hypothesis) {
  return internal::CountEditsBetween(internal::SplitIntoWords(reference),
                                     internal::SplitIntoWords(hypothesis));
}

ErrorCount CountCharacterErrors(std::string_view reference,
                                std::string_view hypothesis) {
  return internal::CountEditsBetween(internal::SplitIntoCharacters(reference),
                                     internal::SplitIntoCharacters(hypothesis));
}

ErrorCount CountTokenErrors(absl::Span<const int32_t> reference,
                            absl::Span<const int32_t> hypothesis) {
  return internal::CountEditsBetween(reference, hypothesis);
}

absl::StatusOr<double> WordErrorRate(absl::Span<const std::string> references,
                                     absl::Span<const std::string> hypotheses) {
  return internal::CorpusErrorRate("WordErrorRate", CountWordErrors, references,
                                   hypotheses);
}

absl::StatusOr<double> CharacterErrorRate(
    absl::Span<const std::string> references,
    absl::Span<const std::string> hypotheses) {
  return internal::CorpusErrorRate("CharacterErrorRate", CountCharacterErrors,
                                   references, hypotheses);
}

std::string DecodeWords(const Vocabulary& vocabulary,
                        absl::Span<const int32_t> ids) {
  std::string text = vocabulary.Decode(ids);
  if (internal::HasSentencePieces(vocabulary)) {
    // Decode puts a space between any tokens but characters.
    const bool spaced = vocabulary.options().unit != TokenUnit::kCharacter;
    text = absl::StrReplaceAll(
        text, {{" ", spaced ? "" : " "}, {internal::kPieceWordMark, " "}});
  }
  return internal::Join(internal::SplitIntoWords(text), " ");
}

}  // namespace shapeline::nn
