#include "shapeline/io/decode_array.h"
#include "tests/cli/command_fixture.h"

namespace shapeline::testing {
namespace {

using DecodeTypes = CommandFixture;

TEST_F(DecodeTypes, GivesF32UnlessAnotherIsNamed) {
  const std::vector values = {Float16(0), Float16(1)};
  folder_.WriteNpy("a.npy", {2}, values);
  EXPECT_EQ(Shapeline("decode a.npy b.npy").out, "b.npy: f32[2]\n");
  EXPECT_EQ(Shapeline("decode a.npy b.npy --dtype f16").out, "b.npy: f16[2]\n");
  EXPECT_TRUE(folder_.Read("b.npy").ends_with(BytesOf(values)));
  EXPECT_EQ(
      Shapeline("decode a.npy b.npy --dtype bool --json").LastLine()["dtype"],
      "bool");
  EXPECT_EQ(ReadArrayInfo(folder_ / "b.npy")->stored, "bool");

  EXPECT_EQ(Shapeline("decode a.npy b.npy --dtype bf16").status, 2);
  folder_.WriteWav("a.wav", {0});
  EXPECT_THAT(Shapeline("decode a.wav b.npy --dtype f16").err,
              HasSubstr("--dtype is for an array"));
}

TEST_F(DecodeTypes, WarnsOfIntegersThatF32Rounds) {
  folder_.WriteNpy("small.npy", {1}, std::vector<int64_t>{16777215});
  EXPECT_EQ(Shapeline("decode small.npy b.npy").err, "");
  const std::vector<int64_t> large = {16777217};
  folder_.WriteNpy("large.npy", {1}, large);
  EXPECT_THAT(Shapeline("decode large.npy b.npy").err,
              HasSubstr("--dtype i64"));
  EXPECT_EQ(Shapeline("decode large.npy b.npy --dtype i64").err, "");
  EXPECT_TRUE(folder_.Read("b.npy").ends_with(BytesOf(large)));
}

using DecodeSegment = CommandFixture;

TEST_F(DecodeSegment, IsCutFromAudioAlone) {
  const std::vector<float> samples = {0, 0.25, 0.5, -0.25, -0.5};
  folder_.WriteWav("a.wav", samples);
  EXPECT_EQ(
      Shapeline("decode a.wav b.npy --start 0.000125 --duration 0.000125").out,
      "b.npy: f32[2, 1] at 16000 Hz\n");
  EXPECT_TRUE(folder_.Read("b.npy").ends_with(
      BytesOf(std::vector(&samples[2], &samples[4]))));
  EXPECT_EQ(Shapeline("decode a.wav b.npy --start 1").status, 1);
  for (const std::string flag : {"--start -1", "--start nan", "--duration 0"})
    EXPECT_EQ(Shapeline("decode a.wav b.npy " + flag).status, 2) << flag;
  EXPECT_THAT(Shapeline("decode b.npy c.npy --start 0").err,
              HasSubstr("--start is for audio"));
}

TEST_F(DecodeSegment, CropIsTheCentreOfAnImage) {
  const std::vector<uint8_t> pixels = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  folder_.WritePng("a.png", {3, 4, 1}, pixels);
  EXPECT_EQ(Shapeline("decode --crop 1 2 a.png b.npy").out,
            "b.npy: u8[1, 2, 1]\n");
  EXPECT_TRUE(folder_.Read("b.npy").ends_with("\6\7"));
  EXPECT_THAT(Shapeline("decode a.png b.npy --crop 4 4").err,
              HasSubstr("it is 3 high and 4 wide; give a smaller --crop"));
  for (const std::string flag : {"--crop 1", "--crop 0 1", "--crop 1 1 1"})
    EXPECT_EQ(Shapeline("decode a.png b.npy " + flag).status, 2) << flag;
  EXPECT_THAT(Shapeline("decode b.npy c.npy --crop 1 1").err,
              HasSubstr("--crop is for an image"));
}

}  // namespace
}  // namespace shapeline::testing
