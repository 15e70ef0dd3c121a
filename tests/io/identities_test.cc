// Saved states hold these texts' hashes. If a test here fails, fix the code and
// not the test.
#include <set>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/read_text.h"
#include "tests/identity_test_util.h"

namespace shapeline::testing {
namespace {

TEST(DecoderIdentities, AreThoseOfTheFirstRelease) {
  const auto make = [](OptionValues& v) -> std::vector<OpPtr> {
    const auto level = [&] { return v.OneOf<uint8_t>({0, 65, 255}); };
    const auto range = [&] { return v.Maybe(ValueRange{v.Long(), v.Long()}); };
    return {DecodeArray({v.Type(), v.Extents(), v.OneOf({"", "x", "a, b: c"}),
                         range()}),
            DecodeAudio({v.Int(), v.Flag(), v.Enum<ChannelPolicy>(4), v.Int(),
                         v.Real(), v.Maybe(v.Real()), v.Flag(), v.Real()}),
            DecodeImage({v.Int(),
                         v.Enum<AlphaPolicy>(3),
                         {level(), level(), level()},
                         v.Flag(),
                         v.Type(),
                         v.Flag()}),
            DecodeRaw({v.Maybe(v.Type()), v.Maybe(v.Type()), v.Extents(),
                       v.Flag(), v.Long(), range()}),
            ReadText({v.Flag()})};
  };
  EXPECT_EQ(IdentityDigest(make), 14432119630933079019U);
}

TEST(DecoderIdentities, HaveTheseTexts) {
  ExpectPinned({
      {DecodeArray(), "DecodeArray(f32[any])"},
      {DecodeArray({DType::kI32, {kAny, 2}, "ids", ValueRange{-1, 5}}),
       "DecodeArray(ids: i32[any, 2], in [-1, 5))"},
      {DecodeAudio({16000}), "DecodeAudio(rate=16000)"},
      {DecodeAudio(
           {8000, true, ChannelPolicy::kPick, 1, 0.1 + 0.2, 2, true, 0.5}),
       "DecodeAudio(rate=8000, resample, channel=1, start=0.3, duration=2, "
       "ends, overrun=0.5)",
       "start=0.30000000000000004;duration=2;overrun=0.5"},
      {DecodeAudio({8000, false, ChannelPolicy::kMix}),
       "DecodeAudio(rate=8000, channels=mix)"},
      {DecodeImage(), "DecodeImage(channels=3)"},
      {DecodeImage({1,
                    AlphaPolicy::kComposite,
                    {0, 65, 255},
                    false,
                    DType::kU16,
                    false}),
       "DecodeImage(channels=1, background=0 65 255, u16, as stored)"},
      // The channels and the background have no effect here.
      {DecodeImage({2, AlphaPolicy::kDrop, {0, 0, 0}, true}),
       "DecodeImage(indices, alpha=drop)"},
      {DecodeRaw({DType::kBF16}), "DecodeRaw(bf16[any], stored=bf16)"},
      {DecodeRaw({DType::kU16, DType::kI32, {}, true, 8, ValueRange{0, 9}}),
       "DecodeRaw(i32[], stored=u16, big-endian, skip=8, in [0, 9))"},
      {ReadText(), "ReadText"},
      {ReadText({true, {1, 2, 3, 4, 5, 6}}), "ReadText(drop_final_line_end)",
       "",
       "pixels=1;samples=2;header_bytes=3;text_bytes=4;line_bytes=5;nesting=6"},
  });
}

TEST(DecoderIdentities, ChangeWithEveryOption) {
  ExpectDistinct({DecodeArray(), DecodeArray({.dtype = DType::kF16}),
                  DecodeArray({.shape = {3}}), DecodeArray({.member = "x"}),
                  DecodeArray({.range = ValueRange{0, 2}}),
                  DecodeArray({.range = ValueRange{1, 2}}),
                  DecodeArray({.range = ValueRange{0, 3}})});
  using enum ChannelPolicy;
  ExpectDistinct(
      {DecodeAudio({}), DecodeAudio({.rate = 1}),
       DecodeAudio({.resample = true}), DecodeAudio({.channels = kMix}),
       DecodeAudio({.channels = kKeep}), DecodeAudio({.channels = kPick}),
       DecodeAudio({.channels = kPick, .channel = 1}),
       DecodeAudio({.start = 2}), DecodeAudio({.start = NextUp(2.0)}),
       DecodeAudio({.duration = 0}), DecodeAudio({.duration = 2}),
       DecodeAudio({.duration = NextUp(2.0)}), DecodeAudio({.ends = true}),
       DecodeAudio({.overrun = 2}), DecodeAudio({.overrun = NextUp(2.0)}),
       DecodeAudio({.trust_duration = true}), DecodeAudio({.tolerance = 2}),
       DecodeAudio({.tolerance = NextUp(2.0)})});
  const auto over = [](const std::array<uint8_t, 3>& background) {
    return DecodeImage(
        {.alpha = AlphaPolicy::kComposite, .background = background});
  };
  ExpectDistinct({DecodeImage(), DecodeImage({.channels = 1}),
                  DecodeImage({.alpha = AlphaPolicy::kDrop}), over({0, 0, 0}),
                  over({1, 0, 0}), over({0, 1, 0}), over({0, 0, 1}),
                  DecodeImage({.indices = true}),
                  DecodeImage({.dtype = DType::kU16}),
                  DecodeImage({.orient = false}), DecodeImage({.reduce_to = 1}),
                  DecodeImage({.reduce_to = 2})});
  constexpr DType kStored = DType::kU16;
  ExpectDistinct({DecodeRaw({kStored}), DecodeRaw({DType::kI16, kStored}),
                  DecodeRaw({kStored, DType::kI16}),
                  DecodeRaw({.stored = kStored, .shape = {3}}),
                  DecodeRaw({.stored = kStored, .big_endian = true}),
                  DecodeRaw({.stored = kStored, .skip_bytes = 1}),
                  DecodeRaw({.stored = kStored, .range = ValueRange{0, 2}})});
  ExpectDistinct({ReadText(), ReadText({.drop_final_line_end = true})});
}

TEST(DecoderIdentities, KeepLimitsApart) {
  std::set<std::pair<std::string, std::string>> identities;
  std::set<std::pair<std::string, std::string>> limited;
  for (const ReadLimits& limits : std::vector<ReadLimits>{{},
                                                          {.pixels = 9},
                                                          {.samples = 9},
                                                          {.header_bytes = 9},
                                                          {.text_bytes = 9},
                                                          {.line_bytes = 9},
                                                          {.nesting = 9}}) {
    for (const OpPtr& op :
         {DecodeArray({.limits = limits}), DecodeAudio({.limits = limits}),
          DecodeImage({.limits = limits}), ReadText({.limits = limits})}) {
      const OpTraits traits = op->traits();
      identities.emplace(traits.identity, traits.options);
      limited.emplace(traits.identity, traits.limits);
    }
  }
  EXPECT_EQ(identities.size(), 4);
  EXPECT_EQ(limited.size(), 4 * 7);
}

}  // namespace
}  // namespace shapeline::testing
