#include "shapeline/io/decode_image.h"

#include "shapeline/base/fast_paths.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/frame.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

using ::testing::DoubleNear;

class Images : public ::testing::Test {
 protected:
  std::vector<double> Pixels(const std::string& bytes,
                             const DecodeImageOptions& options = {}) const {
    return DecodedFile(folder.Write("a.img", bytes), DecodeImage(options))
        .numbers;
  }

  absl::Status Load(const std::string& bytes,
                    const DecodeImageOptions& options = {}) const {
    return TryBatches(
               Decoded(folder.Write("a.img", bytes), DecodeImage(options)))
        .status();
  }

  // In "all": each chroma sampling, baseline and progressive.
  void WriteEachKindOfJpeg(int width) const {
    int count = 0;
    for (const auto& sampling :
         {std::pair{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}}) {
      for (const bool progressive : {false, true}) {
        ++count;
        folder.Write(
            "all/" + std::to_string(count) + ".jpg",
            JpegBytes({70, width, NoiseBytes(70L * width * 3), JpegColors::kYcc,
                       sampling, progressive, true, count % 9}));
      }
    }
  }

  const TempFolder folder;
};

TEST_F(Images, GiveAPalettesColoursOrItsIndices) {
  const std::string palette = PngChunk("PLTE", "\x0A\x14\x1E\x28\x32\x3C");
  PngParts mask = {.width = 2,
                   .bits = 1,
                   .color_type = 3,
                   .rows = {0, 0x40},
                   .chunks = palette};
  EXPECT_THAT(Pixels(PngBytes(mask)), ElementsAre(10, 20, 30, 40, 50, 60));
  EXPECT_THAT(Pixels(PngBytes(mask), {.indices = true}), ElementsAre(0, 1));
  mask.chunks += PngChunk("tRNS", "\x07");
  EXPECT_THAT(Pixels(PngBytes(mask), {.channels = 4}),
              ElementsAre(10, 20, 30, 7, 40, 50, 60, 255));
  EXPECT_THAT(Pixels(PngBytes(mask), {.indices = true}), ElementsAre(0, 1));
  EXPECT_THAT(
      Load(PngBytes({.color_type = 3, .rows = {0, 2}, .chunks = palette})),
      FailsWith("a.img", "colour 2 of a palette of 2"));
}

TEST_F(Images, GiveAGreyMasksNumbersUnscaled) {
  const std::string mask = PngBytes({.width = 2, .bits = 4, .rows = {0, 0x1F}});
  EXPECT_THAT(Pixels(mask, {.channels = 1}), ElementsAre(17, 255));
  EXPECT_THAT(Pixels(mask, {.indices = true, .dtype = DType::kU16}),
              ElementsAre(1, 15));
  EXPECT_THAT(
      Load(PngBytes({.bits = 16, .rows = {0, 1, 2}}), {.indices = true}),
      FailsWith("16 bits", "kU16"));
  EXPECT_THAT(Load(PngBytes({.color_type = 2, .rows = {0, 1, 2, 3}}),
                   {.indices = true}),
              FailsWith("no indices", "`indices`"));
}

TEST_F(Images, FollowTheAlphaPolicy) {
  const std::string image =
      PngBytes({.width = 3,
                .color_type = 6,
                .rows = {0, 0, 0, 0, 255, 0, 0, 0, 0, 200, 0, 0, 51}});
  EXPECT_THAT(Load(image), FailsWith("a.img", "transparent", "`alpha`"));
  EXPECT_THAT(Pixels(image, {.channels = 4}),
              ElementsAre(0, 0, 0, 255, 0, 0, 0, 0, 200, 0, 0, 51));
  EXPECT_THAT(Pixels(image, {.alpha = AlphaPolicy::kDrop}),
              ElementsAre(0, 0, 0, 0, 0, 0, 200, 0, 0));
  EXPECT_THAT(Pixels(image, {.alpha = AlphaPolicy::kComposite,
                             .background = {10, 20, 255}}),
              ElementsAre(0, 0, 0, 10, 20, 255, 48, 16, 204));
  EXPECT_THAT(Pixels(image, {.channels = 1, .alpha = AlphaPolicy::kComposite}),
              ElementsAre(0, 255, 216));
}

TEST_F(Images, AllHaveTheChannelsThatAreAskedFor) {
  folder.WritePng("all/1.png", {1, 1, 1}, {255});
  folder.WritePng("all/2.png", {1, 1, 2}, {255, 255});
  folder.WritePng("all/3.png", {1, 1, 3}, {255, 255, 255});
  folder.WritePng("all/4.png", {1, 1, 4}, {255, 255, 255, 255});
  folder.Write("all/scan.png", PngBytes({.bits = 1, .rows = {0, 0x80}}));
  folder.Write("all/wide.png", PngBytes({.bits = 16, .rows = {0, 255, 255}}));
  folder.Write("all/jpeg.png", JpegBytes({1, 1, {255}, JpegColors::kGrey}));
  for (int channels = 1; channels <= 4; ++channels) {
    const Records rows =
        ReadRows(Decoded(folder / "all", DecodeImage({.channels = channels})));
    ASSERT_EQ(rows.size(), 7);
    for (const PlainRecord& row : rows) {
      EXPECT_EQ(row.fields[0], (PlainField{{1, 1, channels},
                                           std::vector<double>(channels, 255)}))
          << row.key;
    }
  }
  const Report report =
      ReportAfterEpoch(Decoded(folder / "all", DecodeImage({.channels = 1})));
  EXPECT_EQ(report.Total("images reduced to grey"), 2);
  EXPECT_EQ(report.Total("images whose alpha channel was removed"), 2);
  EXPECT_EQ(report.Total("images reduced to 8 bits"), 1);
  EXPECT_THAT(Decoded("a", DecodeImage({.channels = 5})),
              FailsWith("`channels`"));
  EXPECT_THAT(Decoded("a", DecodeImage({.dtype = DType::kF32})),
              FailsWith("`dtype`"));
}

TEST_F(Images, KeepSixteenBitsOnRequest) {
  const std::string wide = PngBytes({.bits = 16, .rows = {0, 0x12, 0xF4}});
  EXPECT_THAT(Pixels(wide, {.channels = 1}), ElementsAre(0x12));
  EXPECT_THAT(Pixels(wide, {.dtype = DType::kU16}),
              ElementsAre(0x12F4, 0x12F4, 0x12F4));
  EXPECT_THAT(Pixels(PngBytes({.rows = {0, 0x12}}),
                     {.channels = 2, .dtype = DType::kU16}),
              ElementsAre(0x1212, 0xFFFF));
}

TEST_F(Images, AreTurnedAsTheirOrientationSays) {
  // 16 x 8, black but for the first stored pixel.
  JpegParts parts = {8, 16, std::vector<uint8_t>(128), JpegColors::kGrey};
  parts.pixels[0] = 255;
  const std::vector<std::pair<int, int>> corners = {
      {0, 0}, {0, 15}, {7, 15}, {7, 0}, {0, 0}, {0, 7}, {15, 7}, {15, 0}};
  for (parts.orientation = 1; parts.orientation <= 8; ++parts.orientation) {
    const std::string path = folder.Write("a.jpg", JpegBytes(parts));
    const PlainField image = DecodedFile(path, DecodeImage({.channels = 1}));
    const int64_t width = parts.orientation <= 4 ? 16 : 8;
    EXPECT_EQ(image.extents, (Shape{128 / width, width, 1}));
    EXPECT_EQ(Unwrap(ReadImageInfo(path)).width, width);
    const auto [y, x] = corners[parts.orientation - 1];
    EXPECT_GT(image.numbers.at(y * width + x), 250) << parts.orientation;
    EXPECT_GT(DecodedFile(path, DecodeImage({.orient = false})).numbers[0],
              250);
  }
}

TEST_F(Images, TurnInksIntoRgbWithTheRightPolarity) {
  const auto flat = [](const std::vector<uint8_t>& inks, JpegColors colors,
                       bool adobe) {
    JpegParts parts = {.colors = colors, .adobe = adobe};
    for (int i = 0; i < 64; ++i)
      parts.pixels.insert(parts.pixels.end(), inks.begin(), inks.end());
    return JpegBytes(parts);
  };
  // No cyan, all magenta, some yellow and a fifth of black.
  for (const std::string& bytes :
       {flat({255, 0, 100, 204}, JpegColors::kCmyk, true),
        flat({255, 0, 100, 204}, JpegColors::kYcck, true),
        flat({0, 255, 155, 51}, JpegColors::kCmyk, false)}) {
    const std::vector<double> pixels = Pixels(bytes);
    EXPECT_THAT(
        std::vector(pixels.end() - 3, pixels.end()),
        ElementsAre(DoubleNear(204, 1), DoubleNear(0, 1), DoubleNear(80, 1)));
  }
}

TEST_F(Images, ReduceAJpegAsFarAsAsked) {
  // A ramp, so that a reduced pixel is near the mean of those that it covers.
  JpegParts ramp = {.height = 33, .width = 50, .colors = JpegColors::kGrey};
  for (int i = 0; i < 33 * 50; ++i) ramp.pixels.push_back(4 * (i % 50));
  const std::string path = folder.Write("a.jpg", JpegBytes(ramp));
  for (const auto& [side, divisor] :
       {std::pair{1, 8}, {5, 8}, {6, 4}, {10, 2}, {17, 2}, {18, 1}, {99, 1}}) {
    const PlainField image =
        DecodedFile(path, DecodeImage({.channels = 1, .reduce_to = side}));
    EXPECT_EQ(image.extents, (Shape{32 / divisor + 1, 49 / divisor + 1, 1}));
    EXPECT_NEAR(image.numbers[2], 4 * (2.5 * divisor - 0.5), 1) << side;
  }
  EXPECT_EQ(Pixels(PngBytes({.height = 2, .rows = {0, 1, 0, 2}}),
                   {.channels = 1, .reduce_to = 1})
                .size(),
            2);
  EXPECT_THAT(Decoded("a", DecodeImage({.reduce_to = -1})),
              FailsWith("`reduce_to`"));
}

TEST_F(Images, GiveCropsOfAReducedJpegAsFromTheWhole) {
  WriteEachKindOfJpeg(/*width=*/199);
  for (const int side : {9, 18, 35}) {
    const Dataset crops =
        Decoded(folder / "all", DecodeImage({.reduce_to = side}))
            .Repeat(8)
            .Map("x", PairedRandomCrop({.height = 3, .width = 4}))
            .Batch(8);
    const Records fast = ReadRows(crops);
    const internal::WithoutFastPaths plainly;
    EXPECT_EQ(fast, ReadRows(crops)) << side;
  }
}

TEST_F(Images, GiveCropsAsFromTheWhole) {
  folder.WritePng("all/plain.png", {53, 77, 4}, NoiseBytes(53L * 77 * 4));
  PngParts woven = {.height = 24, .width = 24, .interlaced = true};
  for (const auto& [rows, width] :
       {std::pair{3, 3}, {3, 3}, {3, 6}, {6, 6}, {6, 12}, {12, 12}, {12, 24}}) {
    for (int row = 0; row < rows; ++row) {
      woven.rows.push_back(0);
      for (int x = 0; x < width; ++x)
        woven.rows.push_back(woven.rows.size() * 37);
    }
  }
  folder.Write("all/woven.png", PngBytes(woven));
  WriteEachKindOfJpeg(/*width=*/99);
  const Dataset images =
      Decoded(folder / "all", DecodeImage({.alpha = AlphaPolicy::kComposite}));
  const Records whole = ReadRows(images);
  const Records rows =
      ReadRows(images.Repeat(25)
                   .Map("x", PairedRandomCrop({.height = 5, .width = 9}))
                   .Batch(7));
  ASSERT_EQ(rows.size(), 25 * whole.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const PlainField& image = whole[i % whole.size()].fields[0];
    const std::vector<double>& crop = rows[i].fields[0].numbers;
    const auto lies_at = [&](int64_t start) {
      for (int64_t y = 0; y < 5; ++y) {
        if (!std::equal(&crop[y * 27], &crop[y * 27] + 27,
                        &image.numbers[start + y * image.extents[1] * 3])) {
          return false;
        }
      }
      return true;
    };
    const int64_t last =
        std::ssize(image.numbers) - 4 * image.extents[1] * 3 - 27;
    int64_t start = 0;
    while (start <= last && !lies_at(start)) start += 3;
    EXPECT_LE(start, last) << rows[i].key;
  }
  const OpPtr strips = Frame({.length = 10, .hop = 7});
  EXPECT_EQ(ReadRows(images.Map("x", strips).Unbatch().Batch(5)),
            ReadRows(images.Cache().Map("x", strips).Unbatch()));
}

TEST_F(Images, StopACropAtItsLastRowButCheckWhatTheyRead) {
  // Only the first four of its rows are there.
  const std::string head =
      PngBytes({.height = 8, .rows = {0, 1, 0, 2, 0, 3, 0, 4}});
  const Dataset top = Decoded(folder / "a.img", DecodeImage({.channels = 1}))
                          .Map("x", Frame({.length = 2}))
                          .Unbatch()
                          .Take(1);
  EXPECT_THAT(Load(head), FailsWith("damaged PNG"));
  EXPECT_THAT(ReadRows(top)[0].fields[0].numbers, ElementsAre(1, 2));
  std::string damaged = head;
  damaged[damaged.size() - 13] ^= 1;
  folder.Write("a.img", damaged);
  EXPECT_THAT(TryBatches(top), FailsWith("a.img", "CRC error"));
}

TEST_F(Images, AreRefusedInOpenWhereverTheyAreCut) {
  for (const std::string& whole :
       {PngBytes({.rows = {0, 9}}), JpegBytes({.pixels = NoiseBytes(192)})}) {
    for (size_t size = 0; size < whole.size(); ++size) {
      ASSERT_THAT(ReadImageInfo(folder.Write("cut", whole.substr(0, size))),
                  FailsWith("cut", size == 0  ? "empty"
                                   : size < 4 ? ""
                                              : "truncated"));
    }
    EXPECT_THAT(Decoded(folder / "cut", DecodeImage()).Open(),
                FailsWith("cut", "truncated"));
    EXPECT_EQ(Pixels(whole + "what a camera appends"), Pixels(whole));
  }
  EXPECT_THAT(Load("no image"),
              FailsWith("a.img", "a JPEG or a WebP", "no image"));
}

TEST_F(Images, AreRefusedAsTheyLoadIfDamagedOrChanged) {
  const std::string valid = JpegBytes({32, 32, NoiseBytes(32L * 32 * 3)});
  folder.Write("all/a.jpg", valid);
  folder.Write("all/b.jpg",
               std::string(valid).erase(1000, valid.size() - 1100));
  folder.Write("all/c.jpg", valid);
  const Dataset images = Decoded(folder / "all", DecodeImage());
  EXPECT_THAT(TryBatches(images), FailsWith("b.jpg", "damaged"));
  EXPECT_THAT(ReadKeys(images, {.skip_bad = 1}), ElementsAre("a", "c"));
  Loader loader = Unwrap(images.Open());
  folder.WritePng("all/a.jpg", {1, 1, 1}, {0});
  EXPECT_THAT(ReadEpoch(loader), FailsWith("a.jpg", "has changed"));
}

}  // namespace
}  // namespace shapeline::testing
