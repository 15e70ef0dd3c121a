// The stored form of a Vocabulary:
//
//   shapeline vocabulary 1
//   unit: character
//   normalization: none
//   special: pad blank
//   tokens: 2
//   "\n"
//   "a"
//
// Tokens are quoted as in C, so that any bytes survive an editor.
#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "shapeline/base/errors.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline {
namespace internal {
namespace {

constexpr char kVocabularyTitle[] = "shapeline vocabulary";
constexpr std::array kUnitNames = {"whole", "character", "word"};
constexpr std::array kNormalizationNames = {"none", "nfc", "nfkc",
                                            "nfkc-casefold"};
constexpr std::array kSpecials = {
    std::pair{"pad", &VocabularyOptions::pad},
    std::pair{"blank", &VocabularyOptions::blank},
    std::pair{"unknown", &VocabularyOptions::unknown}};

// Hands out the lines that are not blank, without the space around them.
class VocabularyLines {
 public:
  explicit VocabularyLines(std::string_view text)
      : rest_(absl::StripPrefix({text.data(), text.size()}, "\xEF\xBB\xBF")) {}

  // Empty at the end.
  absl::string_view Next() {
    line_ = {};
    while (line_.empty() && !rest_.empty()) {
      const size_t end = std::min(rest_.find('\n'), rest_.size() - 1) + 1;
      line_ = absl::StripAsciiWhitespace(rest_.substr(0, end));
      rest_.remove_prefix(end);
      ++number_;
    }
    return line_;
  }

  absl::Status Expected(std::string_view what) const {
    return BadData(
        "line ", std::max(number_, 1), ": expected ", what, ", but found ",
        line_.empty() ? "the end" : Quote(std::string(line_.substr(0, 80))));
  }

  absl::StatusOr<absl::string_view> After(const char* name) {
    absl::string_view line = Next();
    if (!absl::ConsumePrefix(&line, name)) return Expected(Quote(name));
    return absl::StripAsciiWhitespace(line);
  }

  absl::StatusOr<int> Choice(const char* name,
                             absl::Span<const char* const> choices) {
    SL_ASSIGN_OR_RETURN(const absl::string_view value, After(name));
    for (int index = 0; index < std::ssize(choices); ++index) {
      if (value == choices[index]) return index;
    }
    return Expected(Cat("one of ", Join(choices, ", ")));
  }

 private:
  absl::string_view rest_;
  absl::string_view line_;
  int number_ = 0;
};

absl::StatusOr<VocabularyOptions> ReadVocabularyHeader(VocabularyLines& lines) {
  SL_ASSIGN_OR_RETURN(const auto version, lines.After(kVocabularyTitle));
  if (version != "1") {
    return lines.Expected("version 1, the newest that this release reads");
  }
  SL_ASSIGN_OR_RETURN(const int unit, lines.Choice("unit:", kUnitNames));
  SL_ASSIGN_OR_RETURN(const int normalization,
                      lines.Choice("normalization:", kNormalizationNames));
  VocabularyOptions options = {static_cast<TokenUnit>(unit),
                               static_cast<Normalization>(normalization)};
  SL_ASSIGN_OR_RETURN(absl::string_view special, lines.After("special:"));
  for (const auto& [name, member] : kSpecials) {
    options.*member = absl::ConsumePrefix(&special, name);
    special = absl::StripAsciiWhitespace(special);
  }
  if (!special.empty()) return lines.Expected("some of \"pad blank unknown\"");
  return options;
}

}  // namespace
}  // namespace internal

std::string Vocabulary::Serialize() const {
  using internal::Cat;
  std::string special;
  int32_t first = 0;
  for (const auto& [name, member] : internal::kSpecials) {
    if (!(options().*member)) continue;
    special += Cat(' ', name);
    ++first;
  }
  std::string text = Cat(
      internal::kVocabularyTitle,
      " 1\nunit: ", internal::kUnitNames[static_cast<int>(options().unit)],
      "\nnormalization: ",
      internal::kNormalizationNames[static_cast<int>(options().normalization)],
      "\nspecial:", special, "\ntokens: ", size() - first, '\n');
  for (int32_t id = first; id < size(); ++id) {
    text += '"' + absl::Utf8SafeCEscape(tokens()[id]) + "\"\n";
  }
  return text;
}

absl::StatusOr<Vocabulary> Vocabulary::Parse(std::string_view text) {
  internal::VocabularyLines lines(text);
  SL_ASSIGN_OR_RETURN(const VocabularyOptions options,
                      ReadVocabularyHeader(lines));
  SL_ASSIGN_OR_RETURN(const auto count_text, lines.After("tokens:"));
  uint32_t count = 0;
  if (!absl::SimpleAtoi(count_text, &count)) return lines.Expected("a count");
  std::vector<std::string> tokens;
  while (tokens.size() < count) {
    absl::string_view line = lines.Next();
    if (!absl::ConsumePrefix(&line, "\"") ||
        !absl::ConsumeSuffix(&line, "\"") ||
        !absl::CUnescape(line, &tokens.emplace_back())) {
      return lines.Expected(
          internal::Cat("one of ", count, " tokens, quoted as in C"));
    }
  }
  if (!lines.Next().empty()) {
    return lines.Expected(internal::Cat("the end after ", count, " tokens"));
  }
  return Create(std::move(tokens), options);
}

}  // namespace shapeline
