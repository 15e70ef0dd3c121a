#include "shapeline/ops/frame.h"

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

Dataset Frames(const std::vector<int>& lengths, const FrameOptions& options) {
  return Sequences(lengths).Map("x", Frame(options)).Unbatch();
}

// Walks along each record instead of using a formula.
Records PlainFrames(const std::vector<int>& lengths, int length, int hop,
                    Tail tail) {
  Records frames;
  for (const PlainRecord& record : PlainSequences(lengths)) {
    const std::vector<double>& values = record.fields[0].numbers;
    const int size = static_cast<int>(values.size());
    for (int first = 0, covered = 0; first < size && covered < size;
         first += hop) {
      covered = first + length;
      if (covered > size && tail == Tail::kDrop) break;
      frames.push_back(
          {record.key + '#' + std::to_string(first / hop),
           {PlainField::Sequence({values.begin() + first,
                                  values.begin() + std::min(covered, size)})}});
    }
  }
  return frames;
}

TEST(Frame, AgreesWithThePlainModelAroundEveryEdge) {
  const std::vector lengths = {0, 3, 4, 5, 6, 7, 12, 13};
  for (const int hop : {1, 3, 4, 6}) {
    for (const Tail tail : {Tail::kDrop, Tail::kPad}) {
      const Dataset data =
          Frames(lengths, {.length = 4, .hop = hop, .tail = tail}).Batch(7);
      EXPECT_EQ(data.spec().ToString(), "x: f32[7, 4] at 16000 Hz");
      EXPECT_TRUE(
          CheckDataset(data, {.records = PlainFrames(lengths, 4, hop, tail)}));
    }
  }
}

TEST(Frame, CountsWhatAShortRecordLoses) {
  const Report report =
      ReportAfterEpoch(Frames({21, 45}, {.length = 40, .hop = 20}));
  EXPECT_EQ(report.rows, 1);
  EXPECT_EQ(report.Total("records with no frame"), 1);
  EXPECT_EQ(report.Total("samples dropped from tails"), 21 + 5);
}

TEST(Frame, PadsAShortRecordAndKeepsItsTrueLength) {
  const Dataset data =
      Frames({21}, {.length = 40, .hop = 20, .tail = Tail::kPad}).Batch(1);
  const PlainBatch batch = Unwrap(TryBatches(data))[0];
  EXPECT_EQ(batch.shapes[0], (Shape{1, 40}));
  EXPECT_EQ(batch.rows[0].fields[0].extents, Shape{21});
  EXPECT_THAT(ReadRows(Sequences({5}).Map(
                  "x", Frame({.length = 4, .tail = Tail::kPad})))[0]
                  .fields[0]
                  .numbers,
              ElementsAre(1, 2, 3, 4, 5, 0, 0, 0));
}

TEST(Frame, HasOneFormulaForSpecAndKernel) {
  const Dataset data =
      Sequences({9152}).Map("x", Frame({.length = 512, .hop = 180}));
  EXPECT_THAT(Unwrap(data.Open()).spec().ToString(),
              HasSubstr("f32[frames<=49, 512]"));
  EXPECT_EQ(ReadKeys(data.Unbatch()).size(), 49);
  EXPECT_THAT(Frames({4}, {}), FailsWith("positive"));
  EXPECT_THAT(Range(1).Map("index", Frame({.length = 1})),
              FailsWith("an axis"));
}

}  // namespace
}  // namespace shapeline::testing
