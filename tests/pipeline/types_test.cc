#include <map>
#include <set>

#include "shapeline/pipeline/eigen.h"
#include "shapeline/pipeline/internal/plan/permutation.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Spec, PrintsBoundsRangesAndRates) {
  const Spec spec = {
      {{.name = "mel",
        .axes = {Axis::Variable("batch", 1, 64),
                 Axis::Variable("frames", 0, 1998), 80}},
       {.name = "id", .dtype = DType::kI32, .range = ValueRange{0, 65}},
       {.name = "audio", .axes = {Axis::Variable("samples")}, .rate = 8000}}};
  EXPECT_EQ(spec.ToString(),
            "mel: f32[batch<=64, frames<=1998, 80]\n"
            "id: i32[] in [0, 65)\n"
            "audio: f32[samples] at 8000 Hz");
  EXPECT_THAT(spec.Find("mell"),
              FailsWith("\"mell\"", "\"mel\", \"id\", \"audio\""));
}

TEST(Axis, IsTheSameOnlyIfDerivedAlikeFromOneVariable) {
  const Axis a = Axis::Variable("samples", 10, 100);
  const Axis half = a.Derive("half", {.divide = 2});
  EXPECT_EQ(half.min(), 5);
  EXPECT_EQ(half.max(), 50);
  EXPECT_TRUE(half.SameAs(a.Derive("other name", {.divide = 2})));
  EXPECT_FALSE(half.SameAs(a.Derive("half", {.divide = 3})));
  EXPECT_FALSE(a.SameAs(Axis::Variable("samples", 10, 100)));
  EXPECT_TRUE(Axis(8).Derive("half", {.divide = 2}).SameAs(4));
}

TEST(View, IndexesRowMajorAndMapsToEigen) {
  Array<float, kAny, 3> array({2, 3});
  array(1, 2) = 5;
  const View<const float, kAny, 3> view = array.view();
  EXPECT_THAT(view, ElementsAre(0, 0, 0, 0, 0, 5));
  EXPECT_EQ(view.row(1)(2), 5);
  EXPECT_EQ(AsEigen(view)(1, 2), 5);
  AsEigen(array.view().row(0)).setOnes();
  EXPECT_EQ(AsEigen(view).sum(), 8);
  EXPECT_THROW((array.tensor().ref().As<float, kAny, 4>()),
               std::invalid_argument);
}

// Draws decide what a saved state resumes to, so they may never change. The
// words are the known answer of Random123 for a key and counter of zeros.
TEST(Random, IsPhilox) {
  Random random(0);
  EXPECT_EQ(random.Bits(), 0x16554d9eca36314c);
  EXPECT_EQ(random.Bits(), 0xdb20fe9d672d0fdc);
}

TEST(Random, HasTheMomentsOfItsDistributions) {
  Random random(1);
  constexpr int kDraws = 20000;
  double squares = 0;
  double uniform = 0;
  std::set<int64_t> below;
  for (int i = 0; i < kDraws; ++i) {
    squares += std::pow(random.Normal(), 2);
    uniform += random.Uniform(2, 4);
    below.insert(random.Below(3));
  }
  EXPECT_NEAR(squares / kDraws, 1, 0.04);
  EXPECT_NEAR(uniform / kDraws, 3, 0.02);
  EXPECT_THAT(below, ElementsAre(0, 1, 2));
}

TEST(Permute, IsABijectionAtEverySize) {
  for (const int64_t size : {1, 2, 3, 63, 64, 65, 129, 5000}) {
    std::set<int64_t> seen;
    for (int64_t i = 0; i < size; ++i)
      seen.insert(internal::Permute(i, size, 9));
    EXPECT_EQ(std::ssize(seen), size);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
}

TEST(Permute, GivesAllOrdersOfFourAboutEquallyOften) {
  std::map<int64_t, int> orders;
  for (uint64_t key = 0; key < 24000; ++key) {
    int64_t order = 0;
    for (int i = 0; i < 4; ++i) {
      order = order * 4 + internal::Permute(i, 4, Random(key).Bits());
    }
    ++orders[order];
  }
  ASSERT_EQ(orders.size(), 24);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 1000, 130);
}

TEST(Vocabulary, NumbersTokensAndRefusesDuplicates) {
  const Vocabulary vocabulary = Unwrap(Vocabulary::Create({"b", "a"}));
  EXPECT_EQ(vocabulary.Find("a"), 1);
  EXPECT_EQ(vocabulary.Find("c"), std::nullopt);
  EXPECT_THAT(Vocabulary::Create({"a", "a"}), FailsWith("\"a\" twice"));
}

TEST(BatchFromTensors, ClearsPaddingAndCounts) {
  Array<float, 2, 3> values({2, 3});
  std::ranges::fill(values.view(), 7.0F);
  const Batch batch = Unwrap(Batch::FromTensors(
      {.fields = {{"x", values.tensor(), {3, 1}}}, .weights = {0, 1}}));
  EXPECT_EQ(batch.spec().ToString(), "x: f32[2, length<=3]");
  EXPECT_THAT((Unwrap(batch.tensor("x")).As<float, 2, 3>()),
              ElementsAre(7, 7, 7, 7, 0, 0));
  EXPECT_EQ(batch.step_rows(), 1);
  EXPECT_EQ(batch.step_tokens("x"), 1);
  EXPECT_THAT(Batch::FromTensors({.fields = {{"x", values.tensor(), {4, 1}}}}),
              FailsWith("\"x\"", "[4, 1]", "[2, 3]"));
}

}  // namespace
}  // namespace shapeline::testing
