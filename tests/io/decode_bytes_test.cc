// Decoders on files that come as bytes, and ReadBytes.
#include <sndfile.h>

#include <cstring>
#include <map>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_csv.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/from_arrow.h"
#include "shapeline/io/read_bytes.h"
#include "shapeline/io/read_text.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/frame.h"
#include "tests/io/arrow_tables.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

// As Hugging Face stores audio and images. The keys are 0, 1 and so on.
Dataset TableOfFiles(const Strings& files) {
  const Strings paths(files.size(), "gone");
  ArrowArrayStream stream = StreamOf({TestArray::Struct(
      {TestArray::Struct({TestArray::Texts("z", files).Named("bytes"),
                          TestArray::Texts("u", paths).Named("path")})
           .Named("file")})});
  return FromArrow(&stream, {.columns = {{"file.bytes", "x"}}});
}

Dataset FolderOfFiles(const TempFolder& folder, const Strings& files) {
  for (size_t i = 0; i < files.size(); ++i) {
    folder.Write(std::to_string(i) + ".dat", files[i]);
  }
  return ListFiles(folder / "*.dat", {.field = "x"});
}

void ExpectBytesToDecodeAsFiles(
    const Strings& files,
    const std::function<Dataset(const Dataset&)>& decode) {
  const TempFolder folder;
  const Dataset paths = FolderOfFiles(folder, files);
  const Records rows = ReadRows(decode(paths));
  ASSERT_GE(rows.size(), files.size());
  EXPECT_TRUE(CheckDataset(decode(TableOfFiles(files)).Shuffle().Batch(2),
                           {.records = rows}));
  EXPECT_EQ(ReadRows(decode(paths.Map("x", ReadBytes()))), rows);
  EXPECT_EQ(ReadRows(decode(paths.Map("x", ReadBytes()).Cache())), rows);
}

auto Applying(const OpPtr& op) {
  return [op](const Dataset& data) { return data.Map("x", op); };
}

// Two of them have the same size, and only their bytes tell them apart.
Strings AudioFilesOfEachKind() {
  return {AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_16, Tone(200, 900)),
          AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_16, Tone(300, 900)),
          AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, Tone(400, 1000)),
          AudioBytes(SF_FORMAT_OGG | SF_FORMAT_VORBIS, Tone(500, 1100))};
}

TEST(DecodeBytes, AudioWholeResampledAndFramed) {
  const Strings files = AudioFilesOfEachKind();
  ExpectBytesToDecodeAsFiles(files, Applying(DecodeAudio({.rate = 16000})));
  ExpectBytesToDecodeAsFiles(
      files,
      Applying(DecodeAudio({.rate = 8000, .resample = true, .start = 0.01})));
  ExpectBytesToDecodeAsFiles(files, [](const Dataset& data) {
    return data.Map("x", DecodeAudio({.rate = 16000}))
        .Map("x", Frame({400}))
        .Unbatch();
  });
}

TEST(DecodeBytes, AudioThroughFfmpeg) {
  ExpectBytesToDecodeAsFiles({FfmpegBytes("-f ipod", Tone(200, 2000)),
                              FfmpegBytes("-f mp3", Tone(300, 2000))},
                             Applying(DecodeAudio({.rate = 16000})));
}

TEST(DecodeBytes, InAStreamWithAStatedDuration) {
  const Stream files = FromGenerator(
      {{.name = "x", .dtype = DType::kU8, .axes = {Axis::Variable("bytes")}},
       {.name = "seconds"}},
      [](Emitter& out) {
        Array<float> seconds({});
        seconds() = 0.0625;
        for (const std::string& file : AudioFilesOfEachKind()) {
          Tensor bytes(DType::kU8, {std::ssize(file)});
          std::memcpy(bytes.ref().data, file.data(), file.size());
          if (!out.Emit({bytes, seconds.tensor()})) break;
        }
        return absl::OkStatus();
      });
  StreamLoader loader =
      Unwrap(files
                 .Map({"x", "seconds"},
                      DecodeAudio({.rate = 16000, .trust_duration = true}))
                 .Open());
  const Records rows = RowsOf(NextBatches(loader));
  ASSERT_EQ(rows.size(), 4);
  for (const PlainRecord& row : rows)
    EXPECT_EQ(row.fields[0].extents, Shape{1000});
  std::map<std::string, int64_t> totals;
  for (const Report::Count& count : loader.report().counts)
    totals[count.what] += count.count;
  EXPECT_EQ(totals["files padded to their stated duration"], 2);
  EXPECT_EQ(totals["files cut to their stated duration"], 1);
}

TEST(DecodeBytes, ImagesWholeAndCropped) {
  const std::vector<uint8_t> pixels = NoiseBytes(int64_t{8} * 8 * 3);
  const Strings files = {
      PngBytes({.height = 2, .width = 2, .rows = {0, 1, 2, 0, 3, 4}}),
      JpegBytes({.pixels = pixels, .orientation = 6}),
      WebpBytes({.pixels = pixels})};
  ExpectBytesToDecodeAsFiles(files, Applying(DecodeImage()));
  ExpectBytesToDecodeAsFiles(files, [](const Dataset& data) {
    return data.Map("x", DecodeImage()).Map("x", CenterCrop({2, 2}));
  });
}

TEST(DecodeBytes, ArraysTablesAndTexts) {
  const std::string npy = NpyBytes("<i2", {3}, "abcdef");
  ExpectBytesToDecodeAsFiles(
      {npy, NpyBytes("<i2", {3}, "uvwxyz"), ZipBytes({{"a.npy", npy}}, true)},
      Applying(DecodeArray()));
  ExpectBytesToDecodeAsFiles({"abcd", "wxyz", "", "12"},
                             Applying(DecodeRaw({.stored = DType::kU16})));
  ExpectBytesToDecodeAsFiles({"a,b\n1,2\n", "a;b\r\n3;4\r\n5;6"},
                             Applying(DecodeCsv({.width = 2})));
  ExpectBytesToDecodeAsFiles({"\xEF\xBB\xBFone\r\n", "", "two"},
                             Applying(ReadText()));
}

TEST(DecodeBytes, OpenNamesTheRowOfABadFile) {
  Strings files = AudioFilesOfEachKind();
  files[1].resize(500);
  files[3].clear();
  const Dataset data =
      TableOfFiles(files).Map("x", DecodeAudio({.rate = 16000}));
  EXPECT_THAT(data.Open(), FailsWith("\"1\"", "truncated", "\"3\"", "empty"));
  EXPECT_THAT(ReadKeys(data, {.skip_bad = 2}), ElementsAre("0", "2"));
}

TEST(DecodeBytes, OtherTypesAreRefusedAtBuild) {
  for (const OpPtr& op :
       {DecodeAudio({.rate = 16000}), DecodeImage(), DecodeArray(),
        DecodeRaw({.stored = DType::kU8}), DecodeCsv(), ReadText()}) {
    EXPECT_THAT(Sequences({3}).Map("x", op),
                FailsWith("string[]", "u8[bytes]", "f32"));
  }
  EXPECT_THAT(TableOfFiles({"a"}).Map("x", ReadBytes()), FailsWith("string"));
}

TEST(ReadBytes, GivesEachFileAsItIs) {
  const TempFolder folder;
  const NamedBytes members = {{"0.bin", std::string("\x1f\x8b\0\r\n", 5)},
                              {"1.bin", ""}};
  const Records rows = {{"0", {PlainField::Sequence({0x1f, 0x8b, 0, 13, 10})}},
                        {"1", {PlainField::Sequence({})}}};
  for (const auto& [name, bytes] : members) folder.Write(name, bytes);
  folder.Write("a.tar", TarBytes(members));
  for (const char* pattern : {"*.bin", "a.tar/*.bin"}) {
    EXPECT_TRUE(CheckDataset(Decoded(folder / pattern, ReadBytes()).Batch(2),
                             {.records = rows}));
  }
}

TEST(ReadBytes, AFileThatChangesItsSizeIsABadRecord) {
  const TempFolder folder;
  Loader loader =
      Unwrap(Decoded(folder.Write("a.bin", "abc"), ReadBytes()).Open());
  folder.Write("a.bin", "abcd");
  EXPECT_THAT(ReadEpoch(loader), FailsWith("a.bin", "has changed"));
}

}  // namespace
}  // namespace shapeline::testing
