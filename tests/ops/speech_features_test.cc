// tests/conformance/features.py compares these ops with their oracles on
// speech. The figures here are the oracles' own, for a tone.
#include <cmath>

#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/whisper_log_mel.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

Dataset ToneClips(const std::vector<int64_t>& lengths, int rate = 16000) {
  std::vector<std::vector<float>> clips;
  clips.reserve(lengths.size());
  for (const int64_t length : lengths) {
    std::vector<float>& clip = clips.emplace_back(length);
    for (int i = 0; i < length; ++i)
      clip[i] = static_cast<float>(0.5 * std::sin(0.2 * i));
  }
  return FromVector(clips, {.field = "x", .rate = rate});
}

// The values at these places of a field with two axes.
Numbers ValuesAt(const PlainField& field, const std::vector<Shape>& places) {
  Numbers values;
  for (const Shape& at : places)
    values.push_back(field.numbers.at(at[0] * field.extents[1] + at[1]));
  return values;
}

TEST(WhisperLogMel, GivesTransformersValues) {
  const Dataset data = ToneClips({1600}).Map("x", WhisperLogMel());
  EXPECT_THAT(data, (HasField<float, 80, 3000>("x")));
  EXPECT_THAT(
      ValuesAt(Result(data),
               {{0, 0}, {13, 5}, {40, 10}, {13, 11}, {13, 12}, {79, 2999}}),
      Near({0.95015, 1.44265, 0.44332, 0.38026, -0.55734, -0.55734}, 1e-4));
}

TEST(WhisperLogMel, TakesSilenceForAnEmptyClip) {
  EXPECT_THAT(
      Result(ToneClips({0}).Map("x", WhisperLogMel({.bins = 128}))).numbers,
      Each(-1.5));
}

TEST(WhisperLogMel, CutsAndCountsWhatIsTooLong) {
  const Dataset data =
      ToneClips({16000, 16001, 40000}).Map("x", WhisperLogMel({.seconds = 1}));
  const Records rows = ReadRows(data);
  EXPECT_EQ(rows[1].fields[0], rows[0].fields[0]);
  EXPECT_EQ(rows[2].fields[0], rows[0].fields[0]);
  EXPECT_EQ(ReportAfterEpoch(data).Total("clips cut to 1 s"), 2);
}

TEST(WhisperLogMel, KeepsThePromisesOfAnOp) {
  EXPECT_TRUE(
      CheckDataset(ToneClips({0, 1, 900, 15900})
                       .Map("x", WhisperLogMel({.bins = 4, .seconds = 1}))
                       .Batch(2)));
  EXPECT_THAT(ToneClips({9}, 8000).Map("x", WhisperLogMel()),
              FailsWith("16000 Hz", "Resample"));
  EXPECT_THAT(ToneClips({9}).Map("x", WhisperLogMel({.bins = 0})),
              FailsWith("`bins`"));
}

TEST(KaldiFbank, GivesKaldisValues) {
  const std::vector<Shape> places = {{0, 0}, {0, 15}, {3, 16}, {7, 20}};
  const PlainField wenet = Result(ToneClips({1600}).Map("x", KaldiFbank()));
  EXPECT_EQ(wenet.extents, (Shape{8, 80}));
  EXPECT_THAT(ValuesAt(wenet, places),
              Near({13.1900, 24.8481, 25.4251, 15.1434}, 2e-3));
  const PlainField lhotse = Result(
      ToneClips({1600}).Map("x", KaldiFbank({.definition = kLhotseFbank})));
  EXPECT_EQ(lhotse.extents, (Shape{10, 80}));
  EXPECT_THAT(ValuesAt(lhotse, places),
              Near({-5.3298, 3.6271, 4.7232, -5.6506}, 2e-3));
}

TEST(KaldiFbank, CountsFramesAsKaldiDoes) {
  const auto frames = [](const FbankDefinition& definition) {
    const Dataset data =
        ToneClips({0, 79, 80, 399, 400, 559, 560})
            .Map("x", KaldiFbank({.bins = 5, .definition = definition}));
    EXPECT_TRUE(CheckDataset(data.Batch(3)));
    std::vector<int64_t> counts;
    for (const PlainRecord& row : ReadRows(data))
      counts.push_back(row.fields[0].extents[0]);
    EXPECT_EQ(ReportAfterEpoch(data).Total("records with no frame"),
              std::ranges::count(counts, 0));
    return counts;
  };
  EXPECT_THAT(frames(kKaldiFbank), ElementsAre(0, 0, 0, 0, 1, 1, 2));
  EXPECT_THAT(frames(kLhotseFbank), ElementsAre(0, 0, 1, 2, 3, 3, 4));
}

TEST(KaldiFbank, LiftsSilenceOffTheFloorOnlyWithDither) {
  const Dataset silence = Clip(std::vector<float>(800));
  const Dataset plain = silence.Map("x", KaldiFbank());
  EXPECT_FALSE(plain.spec().fields[0].random);
  EXPECT_THAT(Result(plain).numbers,
              Each(::testing::DoubleNear(-15.942385, 1e-5)));
  const Dataset dithered =
      silence.Map("x", KaldiFbank({.definition = kKaldiFbank}));
  EXPECT_TRUE(dithered.spec().fields[0].random);
  EXPECT_THAT(Result(dithered).numbers, Each(::testing::Gt(-12)));
}

TEST(KaldiFbank, RefusesUnfitOptions) {
  const auto with = [](const KaldiFbankOptions& options) {
    return ToneClips({800}).Map("x", KaldiFbank(options));
  };
  EXPECT_THAT(with({.window = -1}), FailsWith("`window`"));
  EXPECT_THAT(with({.preemphasis = 2}), FailsWith("`preemphasis`"));
  EXPECT_THAT(with({.definition = {.dither = -1}}), FailsWith("`dither`"));
  EXPECT_THAT(with({.definition = {.high = 9000}}), FailsWith("8000 Hz"));
  EXPECT_THAT(with({.definition = {.high = -8000}}), FailsWith("`high`"));
  EXPECT_THAT(ToneClips({800}, 0).Map("x", KaldiFbank()),
              FailsWith("no sample rate"));
}

TEST(MelFilters, MayBeEmptyWhenAsked) {
  const Dataset tone = ToneClips({800});
  EXPECT_THAT(tone.Map("x", KaldiFbank({.bins = 128})),
              FailsWith("too coarse", "`allow_empty_filters`"));
  EXPECT_THAT(
      ValuesAt(Result(tone.Map("x", KaldiFbank({.bins = 128,
                                                .allow_empty_filters = true}))),
               {{1, 3}}),
      Near({-15.942385}, 1e-5));
  EXPECT_THAT(tone.Map("x", LogMel({.bins = 128, .fft = 400})),
              FailsWith("too coarse", "`allow_empty_filters`"));
  EXPECT_THAT(
      ValuesAt(Result(tone.Map("x", LogMel({.bins = 128,
                                            .fft = 400,
                                            .allow_empty_filters = true}))),
               {{1, 0}}),
      Near({std::log(1e-6)}, 1e-5));
}

}  // namespace
}  // namespace shapeline::testing
