#include "shapeline/ops/encode.h"

#include <utf8proc.h>

#include <cstdlib>
#include <map>

#include "shapeline/ops/fit_vocabulary.h"
#include "shapeline/ops/internal/text/tokens.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Encode, NumbersLabelsInByteOrder) {
  const Dataset labels =
      FromVector(Strings{"dog", "Cat", "dog", "ant"}, {.field = "label"});
  const Vocabulary vocabulary = Unwrap(FitVocabulary(
      labels.Shuffle(), "label", {.loader = {.rank = 1, .ranks = 2}}));
  EXPECT_THAT(vocabulary.tokens(), ElementsAre("Cat", "ant", "dog"));
  const Dataset ids = labels.Map("label", Encode(vocabulary));
  EXPECT_EQ(ids.spec().ToString(), "label: i32[] in [0, 3)");
  EXPECT_EQ(ids.spec().fields[0].vocabulary, vocabulary);
  Records expected;
  for (const int id : {2, 0, 2, 1})
    expected.push_back(
        {std::to_string(expected.size()), {PlainField::Scalar(id)}});
  EXPECT_TRUE(CheckDataset(ids.Batch(3), {.records = expected}));
}

// Up to 20 of these pieces.
std::string MixOf(const Strings& pieces, Random& random) {
  std::string text;
  for (int64_t left = random.Below(21); left > 0; --left) {
    text += pieces[random.Below(std::ssize(pieces))];
  }
  return text;
}

TEST(Encode, NormalizesInPiecesAsTheLibraryDoesAWholeText) {
  // Marks that join or swap, Hangul, and what is replaced, folded or removed.
  const Strings pieces = {
      "a",         "E",      "<",      "plain ASCII", "\u0301", "\u0323",
      "\u0338",    "\u0345", "\u00E9", "\u00DF",      "\u01F0", "\u0130",
      "\u00AD",    "\u200D", "\u212B", "\uFB01",      "\u1100", "\u1161",
      "\u11A8",    "\uAC00", "\u304B", "\u3099",      "\uFF9E", "\u09C7",
      "\u09BE",    "\u0F73", "\u0416", "\u0436",      "\u4E2D", "\U0001D15E",
      "\U0001F600"};
  constexpr int kNfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
  constexpr int kNfkc = kNfc | UTF8PROC_COMPAT;
  Random random(1);
  std::string buffer;
  for (const auto& [form, flags] :
       {std::pair{Normalization::kNfc, kNfc},
        {Normalization::kNfkc, kNfkc},
        {Normalization::kNfkcCaseFold,
         kNfkc | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE}}) {
    for (int i = 0; i < 2000; ++i) {
      const std::string text = MixOf(pieces, random);
      utf8proc_uint8_t* bytes = nullptr;
      const int64_t size = utf8proc_map(
          reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text),
          &bytes, static_cast<utf8proc_option_t>(flags));
      const std::string whole(bytes, bytes + size);
      std::free(bytes);
      ASSERT_EQ(Unwrap(internal::Normalized(text, form, buffer)), whole)
          << text;
    }
    EXPECT_THAT(internal::Normalized("ok \xC3", form, buffer),
                FailsWith("cannot normalise"));
  }
}

TEST(Encode, CutsAndCountsWordsOfEveryLength) {
  const Strings letters = {"a", "b", "!", "\x01", std::string(1, 0), "\u00E9"};
  const Strings spaces = {" ", "\n", "\t ", "\u00A0", "\u2028"};
  Random random(2);
  Strings texts(40);
  std::vector<Strings> words(texts.size());
  std::map<std::string, int> counts;
  for (size_t i = 0; i < texts.size(); ++i) {
    for (size_t left = i; left > 0; --left) {
      const std::string word = MixOf(letters, random);
      texts[i] += spaces[random.Below(5)] + word;
      if (word.empty()) continue;
      words[i].push_back(word);
      ++counts[word];
    }
  }
  const Dataset data = FromVector(texts);
  Strings repeated;
  for (const auto& [word, count] : counts) {
    if (count >= 2) repeated.push_back(word);
  }
  EXPECT_EQ(Unwrap(FitVocabulary(data, "value",
                                 {.vocabulary = {.unit = TokenUnit::kWord},
                                  .min_count = 2}))
                .tokens(),
            repeated);
  const Vocabulary all = Unwrap(
      FitVocabulary(data, "value", {.vocabulary = {.unit = TokenUnit::kWord}}));
  const Records rows = ReadRows(data.Map("value", Encode(all)));
  for (size_t i = 0; i < texts.size(); ++i) {
    Strings found;
    for (const double id : rows[i].fields[0].numbers)
      found.push_back(all.tokens()[static_cast<size_t>(id)]);
    EXPECT_EQ(found, words[i]);
  }
}

TEST(Encode, FindsUnknownLabelsInOpen) {
  const Dataset ids =
      FromVector(Strings{"a", "b\r", "c"})
          .Map("value", Encode(Unwrap(Vocabulary::Create({"a", "b"}))));
  EXPECT_THAT(ids.Open(), FailsWith("2 bad records", "\"b\\r\"", "\"c\""));
}

Vocabulary Fitted(const Strings& texts, const FitVocabularyOptions& options) {
  return Unwrap(FitVocabulary(FromVector(texts), "value", options));
}

TEST(Encode, CountsSpecialIdsInTheRangeAndDecodesBack) {
  const Strings texts = {"bé a", "", "<pad>"};
  const Vocabulary letters =
      Fitted(texts, {.vocabulary = {.unit = TokenUnit::kCharacter,
                                    .pad = true,
                                    .blank = true,
                                    .unknown = true}});
  EXPECT_THAT(letters.tokens(),
              ElementsAre("<pad>", "<blank>", "<unknown>", " ", "<", ">", "a",
                          "b", "d", "p", "é"));
  const Dataset ids = FromVector(texts).Map("value", Encode(letters));
  EXPECT_EQ(ids.spec().ToString(), "value: i32[tokens] in [0, 11)");
  EXPECT_THAT(ReadRows(ids)[0].fields[0].numbers, ElementsAre(7, 10, 3, 6));
  EXPECT_TRUE(CheckDataset(ids.Batch(2)));
  EXPECT_EQ(ReadRows(ids.Map("value", Decode(letters))),
            ReadRows(FromVector(texts)));
  EXPECT_EQ(letters.Decode({0, 6, 1, 2}), "a<unknown>");
}

TEST(Encode, CutsWordsAtAnyWhiteSpace) {
  const Vocabulary words = Fitted({" to\tbe\u00A0or\r\n not  to"},
                                  {.vocabulary = {.unit = TokenUnit::kWord}});
  EXPECT_THAT(words.tokens(), ElementsAre("be", "not", "or", "to"));
  EXPECT_EQ(words.Decode(Unwrap(EncodeText(words, "to  be "))), "to be");
}

TEST(Encode, NormalisesAsTheVocabularyDid) {
  const auto with = [](Normalization form) {
    return Fitted({"m2", "É"}, {.vocabulary = {TokenUnit::kCharacter, form}});
  };
  EXPECT_THAT(EncodeText(with(Normalization::kNone), "E\u0301"),
              FailsWith("\"E\""));
  EXPECT_THAT(Unwrap(EncodeText(with(Normalization::kNfc), "E\u0301")),
              ElementsAre(2));
  EXPECT_THAT(EncodeText(with(Normalization::kNfc), "m²"), FailsWith("U+00B2"));
  EXPECT_THAT(Unwrap(EncodeText(with(Normalization::kNfkc), "m²")),
              ElementsAre(1, 0));
  EXPECT_THAT(Unwrap(EncodeText(with(Normalization::kNfkcCaseFold), "Mé")),
              ElementsAre(1, 2));
}

TEST(Encode, ShowsInvisibleCharactersAndRefusesOtherEncodings) {
  const Vocabulary letters =
      Fitted({"a"}, {.vocabulary = {.unit = TokenUnit::kCharacter}});
  EXPECT_THAT(FromVector(Strings{"a\uFEFF", "a\xE9"})
                  .Map("value", Encode(letters))
                  .Open(),
              FailsWith("U+FEFF", "`unknown`", "not UTF-8 at byte 1"));
  EXPECT_THAT(FitVocabulary(FromVector(Strings{"a", "\xE9"}), "value",
                            {.vocabulary = letters.options()}),
              FailsWith("record \"1\"", "not UTF-8"));
}

TEST(FitVocabulary, LeavesRareTokensToTheUnknownId) {
  const Strings texts = {"c c c a", "b b a d"};
  const VocabularyOptions words = {.unit = TokenUnit::kWord, .unknown = true};
  EXPECT_THAT(Fitted(texts, {.vocabulary = words, .min_count = 2}).tokens(),
              ElementsAre("<unknown>", "a", "b", "c"));
  const Vocabulary small = Fitted(texts, {.vocabulary = words, .max_size = 3});
  EXPECT_THAT(small.tokens(), ElementsAre("<unknown>", "a", "c"));
  EXPECT_EQ(ReportAfterEpoch(FromVector(texts).Map("value", Encode(small)))
                .Total("unknown tokens"),
            3);
  EXPECT_THAT(FitVocabulary(FromVector(texts), "value",
                            {.vocabulary = words, .max_size = 1}),
              FailsWith("no room"));
}

TEST(Decode, RefusesForeignIds) {
  const Vocabulary one = Fitted({"a"}, {});
  EXPECT_THAT(FromVector(Strings{"a"})
                  .Map("value", Encode(one))
                  .Map("value", Decode(Fitted({"b"}, {}))),
              FailsWith("another vocabulary"));
  EXPECT_THAT(TryBatches(FromVector(std::vector{1}).Map("value", Decode(one))),
              FailsWith("id 1 is not in [0, 1)"));
}

TEST(Vocabulary, OpensItsFirstStoredForm) {
  const std::string text =
      "shapeline vocabulary 1\nunit: character\nnormalization: nfc\n"
      "special: pad unknown\ntokens: 3\n\"\\n\"\n\" \"\n\"é\"\n";
  const Vocabulary expected = Unwrap(Vocabulary::Create(
      {"\n", " ", "é"},
      {TokenUnit::kCharacter, Normalization::kNfc, true, false, true}));
  EXPECT_EQ(expected.Serialize(), text);
  EXPECT_EQ(Unwrap(Vocabulary::Parse(text)), expected);
  EXPECT_THAT(Vocabulary::Parse(text.substr(0, text.size() - 5)),
              FailsWith("line 7", "3 tokens"));
  EXPECT_THAT(Vocabulary::Parse("shapeline vocabulary 2"),
              FailsWith("version 1"));
}

TEST(FitVocabulary, RefusesAWrongField) {
  EXPECT_THAT(FitVocabulary(Range(2), "label"),
              FailsWith("no field \"label\""));
  EXPECT_THAT(FitVocabulary(Range(2), "index"),
              FailsWith("encode_test.cc", "expected string[]"));
}

}  // namespace
}  // namespace shapeline::testing
