// Text that is compressed, or spread over the files of a glob.
#include <zlib.h>
#include <zstd.h>

#include <filesystem>

#include "shapeline/io/read_manifest.h"
#include "shapeline/io/read_text.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

std::string Gzipped(const std::string& text) {
  z_stream zlib = {};
  deflateInit2(&zlib, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string bytes(deflateBound(&zlib, text.size()), '\0');
  zlib.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(text.data()));
  zlib.avail_in = text.size();
  zlib.next_out = reinterpret_cast<Bytef*>(bytes.data());
  zlib.avail_out = bytes.size();
  EXPECT_EQ(deflate(&zlib, Z_FINISH), Z_STREAM_END);
  bytes.resize(zlib.total_out);
  deflateEnd(&zlib);
  return bytes;
}

// With a checksum, as the zstd command writes it.
std::string Zstandard(const std::string& text) {
  ZSTD_CCtx* zstd = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
  std::string bytes(ZSTD_compressBound(text.size()), '\0');
  bytes.resize(ZSTD_compress2(zstd, bytes.data(), bytes.size(), text.data(),
                              text.size()));
  ZSTD_freeCCtx(zstd);
  return bytes;
}

class CompressedText
    : public ::testing::TestWithParam<std::string (*)(const std::string&)> {
 protected:
  static std::string Compress(const std::string& text) {
    return GetParam()(text);
  }

  Dataset Whole(std::string_view bytes, const ReadLimits& limits = {}) const {
    return Decoded(folder.Write("a", bytes), ReadText({.limits = limits}));
  }

  const TempFolder folder;
};

INSTANTIATE_TEST_SUITE_P(Formats, CompressedText,
                         ::testing::Values(Gzipped, Zstandard),
                         [](const auto& test) {
                           return test.index == 0 ? "gzip" : "zstd";
                         });

TEST_P(CompressedText, IsThePlainTextWhereverItsMembersEnd) {
  std::string text;
  for (uint64_t i = 1, n = 1; i < 20000; ++i) {
    n = n * 6364136223846793005 + 1;
    text += "é" + std::to_string(n) + '\n';
  }
  for (const size_t cut : {0, 1, 65536, 300000}) {
    const std::string bytes = Compress(text.substr(0, cut)) +
                              Compress(text.substr(cut)) + Compress("");
    EXPECT_TRUE(ReadRows(Whole(bytes)).at(0).fields[0].strings[0] == text)
        << cut;
  }
  const ReadManifestOptions options = {.columns = {{"a"}}};
  const std::string rows = "{\"a\": 1}\r\n{\"a\": 2}\r\n";
  const Dataset plain = ReadManifest(folder.Write("m.json", rows), options);
  const Dataset packed =
      ReadManifest(folder.Write("m.jsonl.gz", Compress(rows)), options);
  EXPECT_EQ(ReadRows(packed), ReadRows(plain));
  EXPECT_THAT(Unwrap(packed.Open()).Resume(Unwrap(plain.Open()).state()),
              IsOk());
}

TEST_P(CompressedText, IsRefusedIfCutOrDamaged) {
  const std::string first = Compress("one\n");
  const std::string bytes = first + Compress("two\nthree\n");
  for (size_t size = 4; size < bytes.size(); ++size) {
    if (size == first.size()) continue;
    EXPECT_THAT(ReadLines(folder.Write("cut", bytes.substr(0, size)))
                    .Open({.skip_bad = 9}),
                FailsWith("/cut", "truncated"))
        << size;
  }
  EXPECT_THAT(Whole(bytes + "junk after it").Open(), FailsWith("damaged"));
  // The bytes before the checksum are no UTF-8, but that is not the cause.
  std::string damaged = Compress("caf\xE9\n" + std::string(200000, 'a'));
  EXPECT_THAT(Whole(damaged).Open(), FailsWith("line 1", "UTF-8"));
  damaged.back() ^= 1;
  EXPECT_THAT(Whole(damaged).Open(), FailsWith("damaged"));
  std::string zeroed = Compress("one two three four five six seven\n");
  std::fill(zeroed.begin() + zeroed.size() / 2, zeroed.end(), '\0');
  EXPECT_FALSE(Whole(zeroed).Open().ok());
}

TEST_P(CompressedText, IsLimitedAfterDecompression) {
  const std::string bytes = Compress(std::string(100000, 'a'));
  EXPECT_THAT(Whole(bytes, {.text_bytes = 100000}).Open(), IsOk());
  EXPECT_THAT(Whole(bytes, {.text_bytes = 99999}).Open(),
              FailsWith("`limits.text_bytes`"));
  EXPECT_THAT(ReadLines(folder / "a", {.limits = {.line_bytes = 99999}}).Open(),
              FailsWith("line 1", "`limits.line_bytes`"));
  EXPECT_THAT(Whole(Compress("a"), {.text_bytes = 1}).Open(), IsOk());
}

TEST(OtherCompression, IsReadOrNamed) {
  using std::string_literals::operator""s;
  const TempFolder folder;
  const auto lines = [&](const std::string& bytes) {
    return ReadLines(folder.Write("a", bytes));
  };
  EXPECT_THAT(ReadKeys(lines(Gzipped("a\n") + std::string(512, '\0'))),
              ElementsAre("1"));
  EXPECT_THAT(ReadKeys(lines("\x50\x2A\x4D\x18\1\0\0\0x"s + Zstandard("a\n"))),
              ElementsAre("1"));
  EXPECT_THAT(lines("\x28\xB5\x2F\xFD\0\xA8\1\0\0"s).Open(),
              FailsWith("--long=31"));
  EXPECT_THAT(lines("BZh91AY&SY\x93").Open(), FailsWith("bzip2"));
  EXPECT_THAT(lines("\xFD\x37zXZ\0"s).Open(), FailsWith("xz"));
  EXPECT_THAT(lines("PK\3\4\x14").Open(), FailsWith("spreadsheet"));
  EXPECT_THAT(lines("PAR1\x15\4").Open(), FailsWith("Parquet"));
}

TEST(TextGlobs, ReadLinesAsOneText) {
  const TempFolder folder;
  folder.Write("parts/2.txt.gz", Gzipped("three\n\n"));
  folder.Write("parts/1.txt", "");
  folder.Write("parts/0.txt", "one\n\n");
  folder.Write("parts/._0.txt", "\xFF");
  const Dataset parts = ReadLines(folder / "parts/*");
  const Records expected =
      ReadRows(ReadLines(folder.Write("[all]", "one\n\nthree\n")));
  EXPECT_EQ(ReadRows(parts), expected);
  EXPECT_TRUE(CheckDataset(parts.Shuffle().Batch(2), {.records = expected}));
  EXPECT_THAT(Unwrap(Unwrap(parts.Open()).Plan(0, 2)).sources(0),
              ElementsAre(folder / "parts/2.txt.gz:1"));
  EXPECT_EQ(ReportAfterEpoch(parts).Total("files without rows"), 1);
  folder.Write("parts/1.txt", "a\n\xE9");
  EXPECT_THAT(parts.Open(), FailsWith("parts/1.txt\": line 2"));
  EXPECT_THAT(ReadLines(folder / "*.en").Open(), FailsWith("no file matches"));
}

TEST(TextGlobs, ReadEachManifestWithItsOwnHeaderAndFolder) {
  const TempFolder folder;
  folder.Write("here/b/m.jsonl.zst",
               Zstandard(R"({"n": 3, "audio": "0.wav"})"));
  folder.Write("here/a/m.csv", "audio,n\n0.wav,1\n/1.wav,2\n");
  folder.Write("here/c/m.csv", "audio,n\n");
  ReadManifestOptions options = {
      .columns = {{"audio", ColumnType::kPath}, {"n", ColumnType::kInteger}},
      .key = "audio"};
  const auto corpus = [&](const std::string& name) {
    return ReadManifest(folder / (name + "/*/m.*"), options);
  };
  const auto row = [](const std::string& key, const std::string& path, int n) {
    return PlainRecord{key, {{.strings = {path}}, PlainField::Scalar(n)}};
  };
  EXPECT_EQ(
      ReadRows(corpus("here")),
      (Records{row("a/0", folder / "here/a/0.wav", 1), row("/1", "/1.wav", 2),
               row("b/0", folder / "here/b/0.wav", 3)}));
  EXPECT_EQ(ReportAfterEpoch(corpus("here")).Total("files without rows"), 1);
  const LoaderState state = Unwrap(corpus("here").Open()).state();
  std::filesystem::rename(folder / "here", folder / "there");
  EXPECT_THAT(Unwrap(corpus("there").Open()).Resume(state), IsOk());

  options.root = "clips";
  EXPECT_THAT(corpus("there").Open(),
              FailsWith("a/m.csv:2\" and ", "b/m.jsonl.zst:1\": \"0\""));
  options.key = "";
  EXPECT_EQ(ReadRows(corpus("there")).at(2), row("2", "clips/0.wav", 3));
  folder.Write("there/c/m.csv", "audio,n\n\nx.wav,many\n");
  EXPECT_THAT(corpus("there").Open(),
              FailsWith("1 bad record:", "c/m.csv:3", "\"many\""));
  folder.Write("there/c/m.csv", "audio,count\n");
  EXPECT_THAT(corpus("there").Open(), FailsWith("c/m.csv\": line 1", "\"n\""));
}

}  // namespace
}  // namespace shapeline::testing
