// Saved states hold these texts' hashes. If a test here fails, fix the code and
// not the test.
#include "shapeline/shapeline.h"
#include "tests/identity_test_util.h"

namespace shapeline::testing {
namespace {

Vocabulary TwoTokens(const VocabularyOptions& options = {},
                     const std::string& last = "b") {
  return Unwrap(Vocabulary::Create({"a", last}, options));
}

TEST(OpIdentities, AreThoseOfTheFirstRelease) {
  const auto make = [](OptionValues& v) -> std::vector<OpPtr> {
    const CropOptions crop = {v.Long(), v.Long(), v.Long(),
                              v.List(&OptionValues::Long),
                              v.Enum<Undersized>(3)};
    const VocabularyOptions text = {v.Enum<TokenUnit>(3),
                                    v.Enum<Normalization>(4), v.Flag(),
                                    v.Flag(), v.Flag()};
    const Vocabulary vocabulary = TwoTokens(text, std::to_string(v.Int()));
    return {AddNoise({v.Real(), v.Real()}),
            Cast({v.Type(), v.Flag()}),
            CenterCrop(crop),
            PairedRandomCrop(crop),
            Decode(vocabulary),
            Encode(vocabulary),
            Frame({v.Long(), v.Long(), v.Enum<Tail>(2)}),
            LogMel({v.Long(),
                    v.Long(),
                    v.Long(),
                    v.Long(),
                    v.Real(),
                    v.Real(),
                    v.Float(),
                    v.Flag(),
                    {v.Enum<MelScale>(2), v.Flag(), v.Flag()},
                    v.Flag()}),
            Normalize({v.Flag(), v.Float()}),
            OneHot({v.Long()}),
            Pad({v.Int(), v.Long(), v.Long(), v.Long(), v.Long(), v.Real()}),
            RandomFlip({v.Flag(), v.Flag()}),
            RandomRotate90(),
            RandomSpeed({v.List(&OptionValues::Real)}),
            Resample({v.Int()}),
            Reshape({v.Int(), v.Extents()}),
            Resize({v.Long(), v.Long(), v.Long(), v.Long(),
                    v.Enum<Interpolation>(3), v.Flag(), v.Flag()}),
            Scale({v.Float(), v.Float(), v.Float()}),
            ShiftTargets({v.Maybe(v.Real())}),
            Slice({v.Int(), v.Long(), v.Long()}),
            SpecAugment(
                {v.Int(), v.Long(), v.Int(), v.Long(), v.Real(), v.Float()}),
            Squeeze({v.Int()}),
            Stack({v.Int()}),
            Stft({v.Long(), v.Long(), v.Long(), v.Flag(), v.Flag(),
                  v.Enum<Spectrum>(3)}),
            Transpose({v.List(&OptionValues::Int)}),
            TrimToMultiple(
                {v.Long(), v.List(&OptionValues::Long), v.Int(), v.Long()})};
  };
  EXPECT_EQ(IdentityDigest(make), 18175959770074089214U);
}

TEST(OpIdentities, HaveTheseTexts) {
  ExpectPinned({
      {AddNoise(), "AddNoise(5 to 20 dB)"},
      {AddNoise({-1.23456789, 30}), "AddNoise(-1.23457 to 30 dB)",
       "min_snr=-1.23456789;max_snr=30"},
      {Cast({}), "Cast(to=f32)"},
      {Cast({DType::kF16}), "Cast(to=f16)"},
      {Cast({DType::kBF16}), "Cast(to=bf16)"},
      {Cast({DType::kBool, true}), "Cast(to=bool, saturate)"},
      {CenterCrop({.length = 9, .undersized = Undersized::kDrop}),
       "CenterCrop(size=9, undersized=drop)"},
      {PairedRandomCrop({48, 32, 0, {1, 4}, Undersized::kPad}),
       "PairedRandomCrop(size=48x32, scales=1:4, undersized=pad)"},
      {Decode(TwoTokens()), "Decode(2 tokens, 5f0c4e45)",
       "vocabulary=5f0c4e45ec636761"},
      {Encode(TwoTokens()), "Encode(2 tokens, 5f0c4e45)",
       "vocabulary=5f0c4e45ec636761"},
      {Frame({400}), "Frame(length=400, hop=400)"},
      {Frame({400, 160, Tail::kPad}), "Frame(length=400, hop=160, tail=pad)"},
      {LogMel(), "LogMel(bins=80)"},
      {LogMel({40,
               400,
               160,
               512,
               20,
               7600.125,
               1e-5F,
               false,
               {MelScale::kSlaney, true, true},
               true}),
       "LogMel(bins=40, window=400, hop=160, fft=512, low=20, high=7600.12, "
       "offset=1e-05, center=0, slaney, unit_area, reflect, magnitude)",
       "low=20;high=7600.125;offset=1e-05"},
      {Normalize(), "Normalize(epsilon=1e-08)"},
      {Normalize({true, 0.1F}), "Normalize(per_feature, epsilon=0.1)",
       "epsilon=0.1"},
      {OneHot(), "OneHot()"},
      {OneHot({7}), "OneHot(classes=7)"},
      {Pad({.value = -0.0}), "Pad()", "value=-0"},
      {Pad({-1, 2, 3, 4, 5, 1234567}),
       "Pad(axis=-1, before=2, after=3, multiple=4, to=5, value=1.23457e+06)",
       "value=1234567"},
      {RandomFlip({true, true}), "RandomFlip(horizontal, vertical)"},
      {RandomRotate90(), "RandomRotate90"},
      {RandomSpeed(), "RandomSpeed(0.9, 1, 1.1)"},
      {RandomSpeed({{0.9004999, 2}}), "RandomSpeed(0.9005, 2)",
       "factors=0.9004999,2"},
      {Resample({8000}), "Resample(rate=8000)"},
      {Reshape({1, {kAny, 4}}), "Reshape(keep=1, shape=[any, 4])"},
      {Resize({.shrink = 2}), "Resize(shrink=2, bicubic)"},
      {Resize({8, 9, 2, 1, Interpolation::kBilinear, false, true}),
       "Resize(height=8, width=9, enlarge=2, bilinear, antialias=false, "
       "mirror_edges)"},
      {Scale({}), "Scale()"},
      {Scale({1.0F / 3, 255, -1}),
       "Scale(multiply=0.333333, divide=255, add=-1)",
       "multiply=0.33333334;divide=255;add=-1"},
      {ShiftTargets(), "ShiftTargets()"},
      {ShiftTargets({0}), "ShiftTargets(start=0)", "start=0"},
      {Slice({}), "Slice()"},
      {Slice({1, 2, -1}), "Slice(axis=1, begin=2, end=-1)"},
      {SpecAugment(),
       "SpecAugment(bins=2x27, frames=2x100, max_frame_share=0.2)"},
      {SpecAugment({1, 8, 3, 9, 0.5, -4}),
       "SpecAugment(bins=1x8, frames=3x9, max_frame_share=0.5, value=-4)",
       "max_frame_share=0.5;value=-4"},
      {Squeeze({}), "Squeeze(axis=-1)"},
      {Stack(), "Stack(axis=-1)"},
      {Stft(), "Stft()"},
      {Stft({400, 160, 512, false, true, Spectrum::kComplex}),
       "Stft(window=400, hop=160, fft=512, center=0, reflect, complex)"},
      {Transpose(), "Transpose()"},
      {Transpose({{2, 0, 1}}), "Transpose(2, 0, 1)"},
      {TrimToMultiple({}), "TrimToMultiple()"},
      {TrimToMultiple({2, {160, 1}, 1, 1}),
       "TrimToMultiple(multiple=2, scales=160:1, axes=1, slack=1)"},
  });
}

TEST(OpIdentities, ChangeWithEveryOption) {
  ExpectDistinct({AddNoise(), AddNoise({.min_snr = NextUp(5.0)}),
                  AddNoise({.max_snr = NextUp(20.0)})});
  ExpectDistinct(
      {Cast({}), Cast({.to = DType::kF16}), Cast({.saturate = true})});
  for (const auto crop : {CenterCrop, PairedRandomCrop}) {
    ExpectDistinct({crop({2, 2}), crop({3, 2}), crop({2, 3}),
                    crop({.length = 2}), crop({.length = 3}),
                    crop({2, 2, 0, {2}}),
                    crop({2, 2, 0, {}, Undersized::kDrop}),
                    crop({2, 2, 0, {}, Undersized::kPad})});
  }
  for (const auto code : {Encode, Decode}) {
    ExpectDistinct({code(TwoTokens()), code(TwoTokens({}, "c")),
                    code(TwoTokens({.unit = TokenUnit::kWord})),
                    code(TwoTokens({.normalization = Normalization::kNfc})),
                    code(TwoTokens({.pad = true})),
                    code(TwoTokens({.blank = true})),
                    code(TwoTokens({.unknown = true}))});
  }
  ExpectDistinct(
      {Frame({4, 2}), Frame({5, 2}), Frame({4, 3}), Frame({4, 2, Tail::kPad})});
  ExpectDistinct(
      {LogMel(), LogMel({.bins = 81}), LogMel({.window = 400}),
       LogMel({.hop = 400}), LogMel({.fft = 400}), LogMel({.low = 20}),
       LogMel({.low = NextUp(20.0)}), LogMel({.high = 20}),
       LogMel({.high = NextUp(20.0)}), LogMel({.offset = NextUp(1e-6F)}),
       LogMel({.offset = NextUp(NextUp(1e-6F))}), LogMel({.center = false}),
       LogMel({.definition = {.scale = MelScale::kSlaney}}),
       LogMel({.definition = {.unit_area = true}}),
       LogMel({.definition = {.reflect = true}}), LogMel({.magnitude = true})});
  ExpectDistinct({Normalize(), Normalize({.per_feature = true}),
                  Normalize({.epsilon = NextUp(1e-8F)})});
  ExpectDistinct({OneHot(), OneHot({.classes = 2})});
  ExpectDistinct({Pad({}), Pad({.axis = 2}), Pad({.before = 2}),
                  Pad({.after = 2}), Pad({.multiple = 2}), Pad({.to = 2}),
                  Pad({.value = -0.0}), Pad({.value = 2}),
                  Pad({.value = NextUp(2.0)})});
  ExpectDistinct(
      {RandomFlip(), RandomFlip({true, true}), RandomFlip({false, true})});
  ExpectDistinct({RandomSpeed(), RandomSpeed({{NextUp(0.9), 1, 1.1}}),
                  RandomSpeed({{0.9, 1, NextUp(1.1)}})});
  ExpectDistinct({Resample({8000}), Resample({8001})});
  ExpectDistinct(
      {Reshape(), Reshape({.keep = 1}), Reshape({.shape = {kAny, 1}})});
  ExpectDistinct({Resize({}), Resize({.height = 2}), Resize({.width = 2}),
                  Resize({.enlarge = 2}), Resize({.shrink = 2}),
                  Resize({.method = Interpolation::kNearest}),
                  Resize({.method = Interpolation::kBilinear}),
                  Resize({.antialias = false}),
                  Resize({.mirror_edges = true})});
  ExpectDistinct({Scale({}), Scale({2, 2, 2}), Scale({NextUp(2.0F), 2, 2}),
                  Scale({2, NextUp(2.0F), 2}), Scale({2, 2, NextUp(2.0F)}),
                  Scale({.add = -0.0F})});
  ExpectDistinct({ShiftTargets(), ShiftTargets({0}), ShiftTargets({2}),
                  ShiftTargets({NextUp(2.0)})});
  ExpectDistinct(
      {Slice({}), Slice({.axis = 1}), Slice({.begin = 1}), Slice({.end = 1})});
  ExpectDistinct({SpecAugment(), SpecAugment({.bin_masks = 3}),
                  SpecAugment({.max_bins = 3}), SpecAugment({.frame_masks = 3}),
                  SpecAugment({.max_frames = 3}),
                  SpecAugment({.max_frame_share = NextUp(0.2)}),
                  SpecAugment({.value = 2}),
                  SpecAugment({.value = NextUp(2.0F)})});
  ExpectDistinct(
      {Squeeze({}), Squeeze({.axis = 0}), Stack(), Stack({.axis = 0})});
  ExpectDistinct({Stft(), Stft({.window = 8}), Stft({.hop = 8}),
                  Stft({.fft = 8}), Stft({.center = false}),
                  Stft({.reflect = true}), Stft({.spectrum = Spectrum::kPower}),
                  Stft({.spectrum = Spectrum::kComplex})});
  ExpectDistinct({Transpose(), Transpose({{0, 2, 1}}), Transpose({{2, 0, 1}})});
  ExpectDistinct({TrimToMultiple({}), TrimToMultiple({.multiple = 3}),
                  TrimToMultiple({.scales = {3}}), TrimToMultiple({.axes = 3}),
                  TrimToMultiple({.slack = 3})});
}

}  // namespace
}  // namespace shapeline::testing
