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

}  // namespace
}  // namespace shapeline::testing
