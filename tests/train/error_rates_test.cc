#include "shapeline/train/error_rates.h"

#include <gmock/gmock.h>

#include "shapeline/ops/fit_vocabulary.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/internal/words.h"

namespace shapeline::nn {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::Unwrap;

TEST(ErrorRatesTest, CountsSubstitutionsDeletionsAndInsertions) {
  EXPECT_EQ(CountWordErrors("the cat sat", "the cat sat"), (ErrorCount{0, 3}));
  EXPECT_EQ(CountWordErrors("the cat sat", "The cat sat."), (ErrorCount{2, 3}));
  EXPECT_EQ(CountWordErrors("a b c d", "b c d e"), (ErrorCount{2, 4}));
  EXPECT_EQ(CountWordErrors("a b", ""), (ErrorCount{2, 2}));
  EXPECT_EQ(CountWordErrors("a", "b b b").rate(), 3);
  EXPECT_EQ(CountWordErrors("", "b b").rate(), 2);
  EXPECT_EQ(CountWordErrors("", " ").rate(), 0);
  EXPECT_EQ(CountCharacterErrors("kitten", "sitting"), (ErrorCount{3, 6}));
  EXPECT_EQ(CountCharacterErrors("日本語 é", "日本 e"), (ErrorCount{2, 5}));
  EXPECT_EQ(CountTokenErrors({1, 2, 3}, {2, 3, 3, 3}), (ErrorCount{3, 3}));
}

TEST(ErrorRatesTest, WordsEndWhereWordTokensDo) {
  // Each code point up to beyond the last space, between two numbers.
  std::string text;
  for (int code = 1; code < 0x3100; ++code) {
    text += std::to_string(code);
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : 2;
    text +=
        static_cast<char>(std::array{0, 0xC0, 0xE0}[more] | code >> 6 * more);
    for (int i = more - 1; i >= 0; --i)
      text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
  }
  const Vocabulary words = Unwrap(
      FitVocabulary(FromVector(std::vector{text}, {.field = "text"}), "text",
                    {.vocabulary = {.unit = TokenUnit::kWord,
                                    .normalization = Normalization::kNone}}));
  EXPECT_EQ(CountWordErrors(text, "").length, words.size());
  for (const std::string& word : words.tokens())
    EXPECT_EQ(CountWordErrors(word, "").length, 1);
}

TEST(ErrorRatesTest, AnyWhiteSpaceSeparatesWords) {
  const std::string spaced = " a\t\tb\u00A0c\u3000d\u2009e\r\n";
  EXPECT_EQ(CountWordErrors(spaced, "a b c d e"), (ErrorCount{0, 5}));
  EXPECT_EQ(CountCharacterErrors(spaced, "a b c d e"), (ErrorCount{0, 9}));
  // A zero-width space is none, and nor is a byte of "à".
  EXPECT_EQ(CountWordErrors("là\u200Bbas", "").length, 1);
}

TEST(ErrorRatesTest, ACorpusPoolsItsEdits) {
  EXPECT_DOUBLE_EQ(Unwrap(WordErrorRate({"a", "b c d e"}, {"x", "b c d e"})),
                   0.2);
  EXPECT_DOUBLE_EQ(Unwrap(CharacterErrorRate({"a", "b c"}, {"x", "b c"})),
                   0.25);
  EXPECT_THAT(WordErrorRate({"a", "b"}, {"a"}),
              FailsWith("WordErrorRate", "2 and 1"));
  EXPECT_THAT(CharacterErrorRate({}, {}), FailsWith("0 and 0"));
}

TEST(ErrorRatesTest, DecodesTheWordsOfEachKindOfVocabulary) {
  using enum TokenUnit;
  const auto has_words = [](const Vocabulary& vocabulary) {
    return internal::WordDecoder(vocabulary).HasWordBoundaries();
  };
  const auto make = [](std::vector<std::string> tokens, TokenUnit unit) {
    return Unwrap(
        Vocabulary::Create(std::move(tokens), {.unit = unit, .blank = true}));
  };
  const Vocabulary letters = make({" ", "a", "b"}, kCharacter);
  const Vocabulary words = make({"go", "stop"}, kWord);
  const Vocabulary pieces = make({"▁re", "ad", "▁"}, kWhole);
  EXPECT_EQ(DecodeWords(letters, {1, 2, 0, 3, 1, 1, 2, 1}), "ab a");
  EXPECT_EQ(DecodeWords(words, {2, 0, 1}), "stop go");
  EXPECT_EQ(DecodeWords(pieces, {1, 0, 2, 3, 2, 1, 3}), "read ad re");
  EXPECT_TRUE(has_words(letters) && has_words(words) && has_words(pieces));
  EXPECT_FALSE(has_words(make({"a", "b"}, kCharacter)));
  EXPECT_FALSE(has_words(make({"cat", "dog"}, kWhole)));
}

}  // namespace
}  // namespace shapeline::nn
