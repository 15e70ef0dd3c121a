#include <algorithm>
#include <filesystem>

#include "shapeline/io/decode_image.h"
#include "shapeline/io/internal/image/image_file.h"
#include "shapeline/ops/crop.h"
#include "tests/io/media_test_util.h"
#include "tests/public_data.h"

namespace shapeline::testing {
namespace {

WebpParts NoisyWebp(int channels, bool lossless) {
  WebpParts parts = {37, 45, channels, NoiseBytes(37L * 45 * channels),
                     lossless};
  // The encoder may change the colours of an invisible pixel.
  for (uint8_t& value : parts.pixels) value |= 1;
  return parts;
}

class Webp : public ::testing::Test {
 protected:
  Dataset Image(const std::string& bytes,
                const DecodeImageOptions& options = {}) const {
    return Decoded(folder.Write("a.jpg", bytes), DecodeImage(options));
  }
  PlainField Pixels(const std::string& bytes,
                    const DecodeImageOptions& options = {}) const {
    return ReadRows(Image(bytes, options)).at(0).fields.at(0);
  }

  const TempFolder folder;
};

TEST_F(Webp, LosslessIsExactWhateverItsName) {
  for (const int channels : {3, 4}) {
    const WebpParts parts = NoisyWebp(channels, true);
    EXPECT_EQ(Pixels(WebpBytes(parts), {.channels = channels}),
              (PlainField{{37, 45, channels},
                          {parts.pixels.begin(), parts.pixels.end()}}));
    EXPECT_EQ(Unwrap(ReadImageInfo(folder / "a.jpg")).channels, channels);
  }
}

TEST_F(Webp, LossyIsCloseAndFollowsTheAlphaPolicy) {
  WebpParts parts = {.channels = 4, .lossless = false};
  for (int i = 0; i < 64; ++i)
    parts.pixels.insert(parts.pixels.end(), {200, 100, 50, 128});
  const std::string file = WebpBytes(parts);
  const std::vector<double> found = Pixels(file, {.channels = 4}).numbers;
  for (size_t i = 0; i < parts.pixels.size(); ++i)
    EXPECT_NEAR(found.at(i), parts.pixels[i], i % 4 == 3 ? 0 : 3);
  EXPECT_THAT(TryBatches(Image(file)), FailsWith("transparent"));
  EXPECT_NEAR(Pixels(file, {.alpha = AlphaPolicy::kComposite}).numbers[0], 227,
              2);
  EXPECT_THAT(Image(file, {.indices = true}).Open(), FailsWith("no indices"));
}

TEST_F(Webp, IsTurnedAsItsExifSays) {
  WebpParts parts = {.height = 2, .width = 3};
  for (uint8_t level = 1; level <= 6; ++level)
    parts.pixels.insert(parts.pixels.end(), 3, level);
  for (const std::string& prefix :
       {std::string(), std::string("Exif\0\0", 6)}) {
    parts.chunks = RiffChunk("EXIF", prefix + ExifBytes(6));
    EXPECT_EQ(Pixels(WebpBytes(parts), {.channels = 1}),
              (PlainField{{3, 2, 1}, {4, 1, 5, 2, 6, 3}}));
  }
  EXPECT_EQ(Pixels(WebpBytes(parts), {.channels = 1, .orient = false}),
            (PlainField{{2, 3, 1}, {1, 2, 3, 4, 5, 6}}));
}

// Whether regions of each parity, up to the edges, show what the whole does.
void ExpectRegionsArePartsOfTheWhole(const std::string& path) {
  const auto open = [&] { return Unwrap(internal::ImageFile::Open(path, {})); };
  const internal::ImageHeader header = open()->header();
  const auto rows = [&](const internal::Region& region) {
    std::vector<std::string> found(region.height);
    EXPECT_THAT(open()->Read(region, false,
                             [&](int64_t row, const uint8_t* pixels) {
                               found[row].assign(
                                   pixels,
                                   pixels + region.width * header.channels);
                               return absl::OkStatus();
                             }),
                IsOk());
    return found;
  };
  const auto whole = rows({0, 0, header.height, header.width});
  for (const int64_t top : {0L, 1L, 4L, 17L, header.height - 7}) {
    for (const int64_t left : {0L, 1L, 4L, 17L, header.width - 10}) {
      const std::vector<std::string> part = rows({top, left, 7, 10});
      for (int64_t y = 0; y < 7; ++y) {
        ASSERT_EQ(part[y], whole[top + y].substr(left * header.channels,
                                                 10L * header.channels))
            << path << ' ' << top << ' ' << left;
      }
    }
  }
}

TEST_F(Webp, CropsArePartsOfTheWhole) {
  for (const int channels : {3, 4}) {
    for (const bool lossless : {false, true}) {
      WebpParts parts = NoisyWebp(channels, lossless);
      parts.chunks = RiffChunk("EXIF", ExifBytes(channels + 2));
      const Dataset image = Image(WebpBytes(parts), {.channels = channels});
      ExpectRegionsArePartsOfTheWhole(folder / "a.jpg");
      const OpPtr crop = CenterCrop({.height = 7, .width = 10});
      EXPECT_EQ(ReadRows(image.Map("x", crop)),
                ReadRows(image.Cache().Map("x", crop)));
    }
  }
}

// scripts/conformance compares the whole of each with Pillow.
TEST_F(Webp, CropsOfPublicFilesArePartsOfTheWhole) {
  SL_PUBLIC_DATA_OR_SKIP(media, "containers/media");
  for (const char* name : {"hopper.webp", "transparent.webp"})
    ExpectRegionsArePartsOfTheWhole(std::filesystem::path(media) / name);
}

TEST_F(Webp, IsRefusedInOpenWithItsTailCutOrZeroed) {
  for (const bool lossless : {false, true}) {
    WebpParts parts = NoisyWebp(3, lossless);
    for (const std::string& chunks :
         {std::string(), RiffChunk("EXIF", ExifBytes(1))}) {
      parts.chunks = chunks;
      const std::string file = WebpBytes(parts);
      EXPECT_EQ(Pixels(file + "trailing bytes"), Pixels(file));
      for (const size_t size : {file.size() / 10, file.size() / 2}) {
        std::string cut = file.substr(0, size);
        EXPECT_THAT(Image(cut).Open(), FailsWith("a.jpg", "truncated"));
        cut.resize(file.size());
        EXPECT_THAT(Image(cut).Open(), FailsWith("a.jpg", "damaged"))
            << lossless << ' ' << size;
      }
    }
  }
}

TEST_F(Webp, MayEndWithZerosThatItNeeds) {
  // Two colours take a bit each, and the last rows have only the first.
  WebpParts parts = {.height = 64, .width = 64};
  for (const uint8_t byte : NoiseBytes(64L * 64))
    parts.pixels.insert(parts.pixels.end(), 3, byte % 2 * 255);
  std::string file = WebpBytes(parts);
  std::fill(file.end() - 64, file.end(), '\0');
  EXPECT_THAT(TryBatches(Image(file)), IsOk());
}

TEST_F(Webp, AnimationIsRefusedWithARemedy) {
  const std::string still = WebpBytes(NoisyWebp(3, true)).substr(12);
  const std::string size = LittleEndianBytes(44, 3) + LittleEndianBytes(36, 3);
  const std::string frame = RiffChunk(
      "ANMF", std::string(6, '\0') + size + LittleEndianBytes(40, 4) + still);
  EXPECT_THAT(
      Image(RiffChunk(
                "RIFF",
                "WEBP" + RiffChunk("VP8X", LittleEndianBytes(2, 4) + size) +
                    RiffChunk("ANIM", std::string(6, '\0')) + frame + frame))
          .Open(),
      ::testing::AllOf(FailsWith("animated", "first frame"),
                       Not(FailsWith("damaged"))));
}

TEST_F(Webp, KeepsToTheLimits) {
  WebpParts parts = NoisyWebp(3, false);
  parts.chunks = RiffChunk("EXIF", ExifBytes(1));
  const std::string file = WebpBytes(parts);
  EXPECT_THAT(Image(file, {.limits = {.pixels = 37L * 45}}).Open(), IsOk());
  EXPECT_THAT(Image(file, {.limits = {.pixels = 37L * 45 - 1}}).Open(),
              FailsWith("45 x 37", "`limits.pixels`"));
  EXPECT_THAT(Image(file, {.limits = {.header_bytes = 20}}).Open(),
              FailsWith("`limits.header_bytes`"));
}

}  // namespace
}  // namespace shapeline::testing
