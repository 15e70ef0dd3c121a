#include "shapeline/testing/matchers.h"

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(SpecMatchers, TakeAllThatHasASpec) {
  const Dataset data = Sequences({3, 1}).Batch(4);
  const auto has_x = HasField<float, 4, kAny>("x");
  EXPECT_THAT(data, has_x);
  EXPECT_THAT(data.spec(), has_x);
  EXPECT_THAT(data.Open(), has_x);
  EXPECT_THAT(FirstBatch(data), has_x);
  EXPECT_THAT(Range(2), HasSpec("index: i64[] in [0, 2)"));
}

TEST(SpecMatchers, SayWhatTheyFound) {
  const auto objection = [](const auto& matcher, const Dataset& data) {
    ::testing::StringMatchResultListener listener;
    EXPECT_FALSE(::testing::ExplainMatchResult(matcher, data, &listener));
    return listener.str();
  };
  EXPECT_THAT(objection(HasField<float>("index"), Range(2)), HasSubstr("i64"));
  EXPECT_THAT(objection(HasField<int64_t>("x"), Range(2)),
              HasSubstr("no field \"x\""));
  EXPECT_THAT(objection(HasSpec("index: i64[]"), Range(2)),
              HasSubstr("in [0, 2)"));
  EXPECT_THAT(objection(HasSpec(""), Range(2).Batch(0)), HasSubstr("Batch"));
}

TEST(BatchMatchers, SeeRealRowsWithoutPadding) {
  const Batch batch = FirstBatch(Sequences({3, 1}).Batch(4));
  EXPECT_THAT(batch, HasShape("x", {4, 3}));
  EXPECT_THAT(batch, HasShape("x", {kAny, 3}));
  EXPECT_THAT(batch, Not(HasShape("x", {4, 2})));
  EXPECT_THAT(batch, Not(HasShape("x", {4})));
  EXPECT_THAT(batch, HasKeys(ElementsAre("0", "1")));
  EXPECT_THAT(batch, Not(HasKeys(ElementsAre("1", "0"))));
  EXPECT_THAT(batch, HasLengths("x", ElementsAre(3, 1)));
  EXPECT_THAT(batch, Not(HasLengths("x", ElementsAre(3, 3))));
  EXPECT_THAT(
      batch, HasRows("x", ElementsAre(ElementsAre(1, 2, 3), ElementsAre(101))));
  EXPECT_THROW(HasLengths("y", ::testing::_).Matches(batch),
               std::runtime_error);
}

TEST(FirstOfEpoch, IsAnErrorIfThereIsNoBatch) {
  EXPECT_THAT(Epoch([] { return Epoch::Item(); }).First(),
              FailsWith("no batch"));
}

}  // namespace
}  // namespace shapeline::testing
