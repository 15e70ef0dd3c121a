#include "shapeline/pipeline/diagram.h"

#include "shapeline/pipeline/stream.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Explain, WritesEachStageOnce) {
  const Dataset source = Range(2);
  EXPECT_EQ(
      Zip({source, source.Rename("index", "b")}).Explain(),
      "1. Range(index: 2)\n     index: i64[] in [0, 2)\n"
      "2. Rename(index -> b)\n     b: i64[] in [0, 2)\n"
      "3. Zip of 1, 2\n     index: i64[] in [0, 2)\n     b: i64[] in [0, 2)\n");
}

TEST(Explain, ListsAStreamsStages) {
  const Stream stream =
      FromGenerator({{.name = "x"}}, [](Emitter&) { return absl::OkStatus(); });
  EXPECT_THAT(stream.Batch(2).Explain(),
              ::testing::MatchesRegex(
                  "1. FromGenerator\n +x: f32..\n2. Batch.*\n +x: f32.2.\n"));
  EXPECT_THAT(stream.Batch(2).diagram().boxes[1].inputs, ElementsAre(0));
  EXPECT_THAT(stream.Batch(0).Explain(), ::testing::StartsWith("1. Error\n"));
}

TEST(Explain, GivesTheErrorOfABrokenGraph) {
  EXPECT_THAT(Range(2).Select("x").Explain(), HasSubstr("no field \"x\""));
}

TEST(Graphviz, HasTheEdgesAndKeepsNamesAsText) {
  const Diagram diagram = {
      {{R"(a"]; x [\N &lt;)"}, {"b", {"one", "two"}, {0}}}};
  EXPECT_EQ(diagram.ToGraphviz(), R"(digraph {
  node [shape=box, fontname=monospace];
  1 [label="a\"]; x [\\N &amp;lt;\l"];
  2 [label="b\l  one\l  two\l"];
  1 -> 2;
}
)");
}

}  // namespace
}  // namespace shapeline::testing
