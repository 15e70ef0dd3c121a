#include <set>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

Dataset Named(const std::string& field, const Strings& keys) {
  return FromVector(keys, {.field = field, .keys = keys});
}

Strings PartnersOf(const Dataset& pairs, const LoaderOptions& options = {}) {
  Strings partners;
  for (const PlainRecord& row : ReadRows(pairs, options)) {
    partners.push_back(row.fields[0].strings[0] + "+" +
                       row.fields[1].strings[0]);
  }
  return partners;
}

// Open finds the record with this key bad.
Dataset Spoil(const Dataset& data, const std::string& field,
              const std::string& key) {
  return data.Map(field,
                  [key](const std::string& text)
                      -> absl::StatusOr<Array<std::string, kAny>> {
                    if (text == key) return absl::DataLossError("spoilt");
                    Array<std::string, kAny> twice({2});
                    twice(0) = twice(1) = text;
                    return twice;
                  });
}

TEST(Unbatch, KnowsItsSizeAndRepeatsScalars) {
  EXPECT_EQ(Unwrap(Sequences(std::vector(10, 2)).Unbatch().Open()).steps(), 20);
  const auto part = [](const char* key, double value, double index) {
    return PlainRecord{key,
                       {PlainField::Scalar(value), PlainField::Scalar(index)}};
  };
  const CheckDatasetOptions parts = {
      .records =
          Records{part("0#0", 1, 0), part("0#1", 2, 0), part("2#0", 201, 2)}};
  const Dataset data = Zip({Sequences({2, 0, 1}), Range(3)});
  EXPECT_TRUE(CheckDataset(data.Unbatch(), parts));
  EXPECT_TRUE(CheckDataset(data.Shuffle().Unbatch().Batch(2), parts));
  EXPECT_THAT(Range(3).Unbatch(), FailsWith("scalars"));
}

TEST(Unbatch, ListsRecordsWhoseFieldsDiffer) {
  const Dataset data =
      Zip({Sequences({2, 3, 4}, "a"), Sequences({1, 3, 5}, "b")});
  EXPECT_THAT(data.Unbatch().Open(),
              FailsWith("2 bad records", "record \"0\"", "record \"2\"",
                        "\"a\" has 4", "\"b\" has 5"));
  EXPECT_EQ(ReadKeys(data.Unbatch({.fields = "b"})).size(), 9);
}

TEST(Zip, SeesOneOrderInBothUsesOfAShuffle) {
  const Dataset shuffled = Range(10).Shuffle();
  const Dataset doubled = shuffled.Map("index", [](int64_t i) { return 2 * i; })
                              .Rename("index", "twice");
  Records expected;
  for (int i = 0; i < 10; ++i) {
    expected.push_back({std::to_string(i),
                        {PlainField::Scalar(i), PlainField::Scalar(2 * i)}});
  }
  EXPECT_TRUE(
      CheckDataset(Zip({shuffled, doubled}).Batch(3), {.records = expected}));
}

TEST(Zip, RefusesSeparateShufflesAndClashingNames) {
  const Dataset other = Range(10, {.field = "other"});
  EXPECT_THAT(Zip({Range(10).Shuffle(), other.Shuffle()}),
              FailsWith("shuffled separately", "Draw"));
  EXPECT_THAT(Zip({Range(10), other.Shuffle()}),
              FailsWith("shuffled separately"));
  EXPECT_THAT(Zip({other, other}), FailsWith("\"other\"", "Rename"));
}

TEST(Zip, NamesTheFirstPairThatDisagrees) {
  EXPECT_THAT(Zip({Named("a", {"x", "y"}), Named("b", {"x", "z"})}).Open(),
              FailsWith("at record 1", "\"y\"", "\"z\"", "Join"));
  EXPECT_THAT(Zip({Named("a", {"x"}), Named("b", {"x", "z"})}).Open(),
              FailsWith("\"a\" has ended", "\"z\""));
}

TEST(Zip, PairsOrdersOfAnotherStructureByPosition) {
  const Dataset b = Named("b", {"x", "y"});
  const Dataset data = Zip({Named("a", {"x", "y"}).Repeat(2), Concat({b, b})});
  EXPECT_THAT(PartnersOf(data), ElementsAre("x+x", "y+y", "x+x", "y+y"));
  EXPECT_TRUE(CheckDataset(data.Shuffle()));
}

TEST(Zip, DropsThePartnersOfASkippedRecord) {
  const Dataset data =
      Zip({Spoil(Named("a", {"x", "y", "z"}), "a", "x").Unbatch(),
           Spoil(Named("b", {"x", "y", "z"}), "b", "z").Unbatch()});
  EXPECT_THAT(data.Open({.skip_bad = 1}),
              FailsWith("2 bad records", "\"x\"", "\"z\"", "skip_bad"));
  EXPECT_THAT(PartnersOf(data, {.skip_bad = 2}), ElementsAre("y+y", "y+y"));
  EXPECT_EQ(ReportAfterEpoch(data, {.skip_bad = 2})
                .Total("partners of bad records dropped"),
            4);
}

TEST(Join, MatchesByRuleWhateverTheOrder) {
  const std::vector sides = {Named("hr", {"1", "10", "d/2"}),
                             Named("lr", {"10x4", "1x4", "d/lr_2"})};
  const Dataset data =
      Join(sides, {.strip_prefixes = {"lr_"}, .strip_suffixes = {"x4"}});
  EXPECT_THAT(PartnersOf(data), ElementsAre("1+1x4", "10+10x4", "d/2+d/lr_2"));
  EXPECT_TRUE(CheckDataset(data.Shuffle().Batch(2)));
  EXPECT_THAT(PartnersOf(Join({Named("a", {"p1", "q2"}),
                               Named("b", {"r2", "s1"}).Shuffle()},
                              {.key =
                                   [](std::string_view key) {
                                     return std::string(key.substr(1));
                                   }})),
              ElementsAre("p1+s1", "q2+r2"));
}

TEST(Join, ListsMissingAndDuplicateKeys) {
  const std::vector sides = {Named("hr", {"a", "b", "c"}),
                             Named("lr", {"a", "c", "d"})};
  EXPECT_THAT(Join(sides).Open(),
              FailsWith("\"lr\" has no record with the key \"b\"",
                        "\"hr\" has no record with the key \"d\""));
  const Dataset lenient = Join(sides, {.drop_unmatched = true});
  EXPECT_THAT(PartnersOf(lenient), ElementsAre("a+a", "c+c"));
  EXPECT_EQ(
      ReportAfterEpoch(lenient).Total("records without a partner dropped"), 2);
  EXPECT_THAT(Join({sides[0], Named("lr", {"a", "ax4", "b"})},
                   {.strip_suffixes = {"x4"}})
                  .Open(),
              FailsWith("1 duplicate key:", "\"a\" and record \"ax4\"",
                        "the key \"c\""));
}

TEST(Join, CountsABadFileOnce) {
  const Dataset data = Join({Named("hr", {"a", "b"}),
                             Spoil(Named("lr", {"ax4", "bx4"}), "lr", "ax4")},
                            {.strip_suffixes = {"x4"}});
  EXPECT_THAT(PartnersOf(data, {.skip_bad = 1}), ElementsAre("b+bx4"));
}

TEST(Draw, GivesEachRecordARandomPartner) {
  const Dataset data = Range(40).Draw(Sequences({1, 2, 7}, "noise"));
  EXPECT_EQ(
      Unwrap(data.Open()).spec().ToString(),
      "index: i64[] in [0, 40)\nnoise: f32[length<=7] at 16000 Hz, random");
  EXPECT_TRUE(
      CheckDataset(data.BucketByLength({.field = "noise", .budget = 30})));
  Loader loader = Unwrap(data.Open());
  const Records first = RowsOf(NextBatches(loader));
  std::set<double> partners;
  for (const PlainRecord& row : first)
    partners.insert(row.fields[1].numbers[0]);
  EXPECT_THAT(partners, ElementsAre(1, 101, 201));
  EXPECT_NE(RowsOf(NextBatches(loader)), first);
}

TEST(Draw, CanPairADatasetWithItself) {
  const Dataset halves =
      Range(50).Map("index", [](int64_t i) { return static_cast<float>(i); });
  const Dataset data = halves.Draw(halves.Rename("index", "partner"))
                           .Map({"index", "partner"},
                                [](View<const float> a, View<const float> b) {
                                  return a() - b();
                                },
                                {.into = "gap"});
  int same = 0;
  for (const PlainRecord& row : ReadRows(data)) {
    EXPECT_EQ(row.fields[2].numbers[0],
              std::stoi(row.key) - row.fields[1].numbers[0]);
    same += row.fields[2].numbers[0] == 0 ? 1 : 0;
  }
  EXPECT_LT(same, 10);
}

TEST(DeclareEqual, IsCheckedOnEveryRecord) {
  const Dataset data =
      Zip({Sequences({4, 6, 9}, "audio"), Sequences({2, 2, 4}, "labels")})
          .DeclareEqual(
              {.field = "audio", .other_field = "labels", .multiple = 2});
  EXPECT_THAT(data.spec().ToString(), HasSubstr("audio: f32[2*length]"));
  EXPECT_THAT(data.Open(),
              FailsWith("2 bad records", "should be 4", "[6]", "should be 8"));
  EXPECT_THAT(
      data.DeclareEqual({.field = "audio", .axis = 1, .other_field = "labels"}),
      FailsWith("no axis 1"));
  EXPECT_THAT(data.DeclareEqual(
                  {.field = "audio", .other_field = "labels", .other_axis = 2}),
              FailsWith("no axis 2"));
}

}  // namespace
}  // namespace shapeline::testing
