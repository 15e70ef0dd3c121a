#include "shapeline/io/writers.h"

#include <filesystem>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

TEST(WriteWav, UndoesDecodeAudio) {
  const TempFolder folder;
  const std::vector<float> samples = {-1, 32767 / 32768.0F, -1 / 32768.0F,
                                      0.25};
  const View<const float, kAny, 2> stereo(samples.data(), {2, 2});
  for (const int bits : {16, 24, 32}) {
    ASSERT_THAT(
        WriteWav(folder / "a.wav", stereo, {.rate = 8000, .bits = bits}),
        IsOk());
    EXPECT_EQ(DecodedFile(folder / "a.wav",
                          DecodeAudio({.rate = 8000,
                                       .channels = ChannelPolicy::kKeep})),
              (PlainField{{2, 2}, {samples.begin(), samples.end()}}));
    EXPECT_EQ(folder.Read("a.wav").at(34), bits);
  }
}

TEST(WriteWav, ClipsOnlyOnRequest) {
  const TempFolder folder;
  const std::string path = folder.Write("a.wav", "old");
  Array<float, kAny> loud({2});
  loud(0) = 0.6F / 32768;
  loud(1) = -2;
  EXPECT_THAT(WriteWav(path, loud.view(), {.rate = 8000}),
              FailsWith("a.wav", "sample 1 is -2", "`clip`"));
  EXPECT_THAT(WriteWav(path, loud.view(), {}), FailsWith("`rate`"));
  EXPECT_EQ(folder.Read("a.wav"), "old");
  ASSERT_THAT(WriteWav(path, loud.tensor(), {.rate = 8000, .clip = true}),
              IsOk());
  EXPECT_THAT(DecodedFile(path, DecodeAudio({.rate = 8000})).numbers,
              ElementsAre(1.0 / 32768, -1));
  EXPECT_EQ(
      std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  loud(1) = NAN;
  EXPECT_THAT(WriteWav(path, loud.view(), {.rate = 8000, .bits = 32}),
              FailsWith("nan"));
}

TEST(WritePng, UndoesDecodeImage) {
  const TempFolder folder;
  for (const DType dtype : {DType::kU8, DType::kU16}) {
    for (int channels = 1; channels <= 4; ++channels) {
      Tensor image(dtype, {3, 5, channels});
      const std::vector<uint8_t> noise = NoiseBytes(image.ref().bytes());
      std::memcpy(image.ref().data, noise.data(), noise.size());
      ASSERT_THAT(WritePng(folder / "a.png", image), IsOk());
      ASSERT_THAT(WriteNpy(folder / "a.npy", image.ref()), IsOk());
      EXPECT_EQ(
          DecodedFile(folder / "a.png",
                      DecodeImage({.channels = channels, .dtype = dtype})),
          DecodedFile(folder / "a.npy", DecodeArray({.shape = image.shape()})));
    }
  }
  EXPECT_THAT(WritePng(folder / "a.png", Tensor(DType::kU8, {2, 3})), IsOk());
  EXPECT_THAT(WritePng(folder / "a.png", Tensor(DType::kF32, {2, 3})),
              FailsWith("a.png", "f32[2, 3]"));
  EXPECT_THAT(WritePng(folder / "no/a.png", Tensor(DType::kU8, {2, 3})),
              FailsWith("cannot write"));
}

TEST(WriteNpy, WritesWhatNumpyWould) {
  const TempFolder folder;
  const std::vector<int16_t> values = {1, -2};
  ASSERT_THAT(
      WriteNpy(folder / "a.npy", View<const int16_t, kAny>(values.data(), {2})),
      IsOk());
  std::string header =
      "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  EXPECT_EQ(folder.Read("a.npy"), std::string("\x93NUMPY\1\0v\0", 10) + header +
                                      '\n' + BytesOf(values));
  EXPECT_THAT(WriteNpy(folder / "a.npy", Tensor(DType::kString, {1})),
              FailsWith("strings"));
}

}  // namespace
}  // namespace shapeline::testing
