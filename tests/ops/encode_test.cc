#include "shapeline/ops/encode.h"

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

TEST(FitVocabulary, RefusesAWrongField) {
  EXPECT_THAT(FitVocabulary(Range(2), "label"),
              FailsWith("no field \"label\""));
  EXPECT_THAT(FitVocabulary(Range(2), "index"),
              FailsWith("encode_test.cc", "expected string[]"));
}

}  // namespace
}  // namespace shapeline::testing
