#include "shapeline/io/read_limits.h"

#include <sndfile.h>
#include <sys/resource.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/base/config.h"
#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/io/read_text.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

// Loads the data in a child process that may have 1 GiB. A sanitizer needs far
// more address space than that, so under one there is no cap.
void ExpectRefusal(const Dataset& data, const std::string& cause) {
  const auto load = [&] { return TryBatches(data, {.threads = 1}).status(); };
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  EXPECT_THAT(load(), FailsWith(cause));
#else
  const auto load_under_cap = [&] {
    const rlimit cap = {1 << 30, 1 << 30};
    if (setrlimit(RLIMIT_AS, &cap) != 0) std::_Exit(1);
    std::cerr << load();
    std::_Exit(0);
  };
  EXPECT_EXIT(load_under_cap(), ::testing::ExitedWithCode(0), HasSubstr(cause));
#endif
}

class Limits : public ::testing::Test {
 protected:
  Dataset File(const std::string& bytes, const OpPtr& decoder) const {
    return Decoded(folder.Write("file", bytes), decoder);
  }

  // 8 GiB, of which all but the start is a hole.
  std::string Huge(const std::string& start) const {
    std::string path = folder.Write("file", start);
    std::filesystem::resize_file(path, int64_t{8} << 30);
    return path;
  }

  const TempFolder folder;
};

TEST_F(Limits, HoldForImages) {
  const auto png = [](uint32_t side) {
    return PngBytes(
        {.height = side, .width = side, .bits = 16, .color_type = 6});
  };
  const OpPtr wide = DecodeImage({.channels = 4, .dtype = DType::kU16});
  ExpectRefusal(File(png(0x7FFFFFFF), wide), "`limits.pixels`");
  ExpectRefusal(File(png(11500), wide), "cannot hold the 11500 x 11500 pixels");
  const auto jpeg = [](uint32_t side) {
    std::string bytes =
        JpegBytes({.pixels = NoiseBytes(192), .progressive = true});
    return bytes.replace(bytes.find("\xFF\xC2") + 5, 4,
                         BigEndianBytes(side * 0x10001L, 4));
  };
  ExpectRefusal(File(jpeg(65000), wide), "`limits.pixels`");
  ExpectRefusal(File(jpeg(11500), wide), "cannot hold");
  ExpectRefusal(
      Decoded(Huge(png(1).substr(0, 33) + "\x7F\xFF\xFF\xFFzTXt"), wide),
      "`limits.header_bytes`");
  ExpectRefusal(Decoded(Huge("\xFF\xD8"), wide), "`limits.header_bytes`");
}

TEST_F(Limits, HoldForAudio) {
  const OpPtr audio = DecodeAudio({.rate = 16000, .resample = true});
  std::string flac =
      AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, Tone(440, 100));
  ExpectRefusal(File(flac.replace(22, 4, "\xF0\1\1\1"), audio),
                "only 100 can be read");
  flac[21] |= 0x0F;
  ExpectRefusal(File(flac, audio), "`limits.samples`");
  std::string wav =
      AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_16, Tone(440, 300000));
  ExpectRefusal(File(std::string(wav).replace(40, 4, "\1\1\1\x70"), audio),
                "truncated");
  ExpectRefusal(File(wav.replace(24, 4, LittleEndianBytes(1, 4)), audio),
                "`limits.samples`");
}

TEST_F(Limits, HoldForArrays) {
  const OpPtr array = DecodeArray({.shape = {kAny, kAny}});
  ExpectRefusal(File(NpyBytes("<f4", {1 << 20, 1 << 20}, ""), array),
                "truncated");
  ExpectRefusal(File(NpyBytes("<f4", {1L << 40, 1L << 40}, ""), array),
                "no array has");
  ExpectRefusal(Decoded(Huge({"\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12}), array),
                "`limits.header_bytes`");
  const std::string header = NpyBytes("|u1", {1 << 15, 1 << 15}, "");
  std::string npz = ZipBytes({{"x.npy", header}}, true);
  npz.replace(npz.find("PK\1\2") + 24, 4,
              LittleEndianBytes(header.size() + (1 << 30), 4));
  ExpectRefusal(File(npz, array), "cannot hold");
}

TEST_F(Limits, HoldForText) {
  const ReadManifestOptions options = {.columns = {{"a"}}};
  ExpectRefusal(Decoded(Huge("a\n"), ReadText()), "`limits.text_bytes`");
  ExpectRefusal(ReadLines(Huge("a\n")), "line 2 has too many bytes");
  ExpectRefusal(ReadManifest(Huge("a\n"), options), "`limits.line_bytes`");
  ExpectRefusal(
      ReadManifest(folder.Write("file", "{\"a\":" + std::string(1 << 20, '[')),
                   options),
      "`limits.nesting`");
}

TEST_F(Limits, AreInclusiveAndCanBeSet) {
  const std::string png = PngBytes({.width = 2, .rows = {0, 1, 2}});
  const std::string ogg =
      AudioBytes(SF_FORMAT_OGG | SF_FORMAT_VORBIS, Tone(440, 100));
  const std::string npz =
      ZipBytes({{"x.npy", NpyBytes("|u1", {3}, "abc")}}, true);
  for (const int less : {0, 1}) {
    const auto check = [&](const Dataset& data) {
      const absl::Status status = TryBatches(data).status();
      EXPECT_EQ(status.ok(), less == 0) << data.Explain() << status;
      if (less == 1) {
        EXPECT_THAT(status, FailsWith("raise `limits."));
      }
    };
    check(File(png, DecodeImage({.limits = {.pixels = 2 - less}})));
    check(File(png, DecodeImage({.limits = {.header_bytes = 41 - less}})));
    check(File(
        ogg, DecodeAudio({.rate = 16000, .limits = {.samples = 100 - less}})));
    check(File(npz, DecodeArray({.limits = {.samples = 3 - less}})));
    check(File("abc", ReadText({.limits = {.text_bytes = 3 - less}})));
    check(ReadLines(folder.Write("file", "abc\r\n"),
                    {.limits = {.line_bytes = 3 - less}}));
    check(
        ReadManifest(folder.Write("file", "a\n\"b\nc\"\n"),
                     {.columns = {{"a"}}, .limits = {.line_bytes = 5 - less}}));
    check(ReadManifest(folder.Write("file", R"({"a": 1, "b": [{}]})"),
                       {.columns = {{"a"}}, .limits = {.nesting = 3 - less}}));
  }
}

}  // namespace
}  // namespace shapeline::testing
