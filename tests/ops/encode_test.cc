#include "shapeline/ops/encode.h"

#include "shapeline/ops/fit_vocabulary.h"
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
