// A new graph may read these folders, but must not add files to them.
#include <sndfile.h>

#include <limits>

#include "absl/strings/str_cat.h"
#include "shapeline/testing/files.h"
#include "tests/io/sample_files.h"
#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

using absl::StrCat;

template <typename T>
std::vector<T> IntegersAs(int64_t count, uint32_t seed, uint32_t end = 256) {
  const std::vector<int32_t> numbers = Integers(count, seed, end);
  return {numbers.begin(), numbers.end()};
}

void WriteAudioFiles(const TempFolder& folder) {
  for (int i = 0; i < 12; ++i) {
    const std::string name = StrCat("clips/s", i % 4, "/", i);
    const std::vector<float> samples = Samples(700 + i * 5 % 12 * 131, i);
    if (i % 3 == 0) {
      folder.Write(name + ".flac",
                   AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, samples));
    } else {
      folder.WriteWav(name + ".wav", samples);
    }
  }
  folder.WriteWav("clips/.hidden.wav", Samples(10, 0));
  for (int i = 0; i < 6; ++i) {
    folder.WriteWav(StrCat("stereo/", i, ".wav"),
                    Samples(1200 + 94 * i, 20 + i),
                    {.rate = 22050, .channels = 2});
    folder.WriteWav(StrCat("near/", i, ".wav"), Samples(300 + 70 * i, 30 + i));
    folder.WriteWav(StrCat("far/", i, ".wav"), Samples(900 - 45 * i, 40 + i));
    folder.WriteWav(StrCat("damaged/", i, ".wav"), Samples(200 + i, 50 + i));
    folder.WriteWav(StrCat("nan/", i, ".wav"), Samples(200 + i, 60 + i));
  }
  // Open finds the first two, and only loading finds the third.
  folder.Write("damaged/2.wav", folder.Read("damaged/2.wav").substr(0, 30));
  folder.Write("far/6.wav", folder.Read("damaged/2.wav"));
  folder.Write("nan/3.wav",
               AudioBytes(SF_FORMAT_WAV | SF_FORMAT_FLOAT,
                          {0, std::numeric_limits<float>::quiet_NaN(), 0}));

  // Lossy encoders are left out, as their bytes change between versions.
  int count = 0;
  for (const int format :
       {SF_FORMAT_WAV | SF_FORMAT_PCM_U8, SF_FORMAT_WAV | SF_FORMAT_PCM_24,
        SF_FORMAT_WAV | SF_FORMAT_PCM_32, SF_FORMAT_WAV | SF_FORMAT_FLOAT,
        SF_FORMAT_WAV | SF_FORMAT_ULAW, SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
        SF_FORMAT_FLAC | SF_FORMAT_PCM_24}) {
    ++count;
    folder.Write(StrCat("encodings/", count, ".audio"),
                 AudioBytes(format, Samples(100 + count, count)));
  }
}

// `row_bytes` of noise in each row, unfiltered.
std::string NoisePng(PngParts parts, int row_bytes, uint32_t seed) {
  for (uint32_t y = 0; y < parts.height; ++y) {
    parts.rows.push_back(0);
    for (const int32_t byte : Integers(row_bytes, seed + y, 256)) {
      parts.rows.push_back(byte);
    }
  }
  return PngBytes(parts);
}

void WriteImageFiles(const TempFolder& folder) {
  const auto png = [&](const std::string& name, const Shape& shape, int seed) {
    folder.WritePng(name, shape, IntegersAs<uint8_t>(shape.elements(), seed));
  };
  for (int i = 0; i < 6; ++i) {
    const int height = 8 + i * 5 % 7;
    const int64_t width = 15 - i;
    png(StrCat("images/", i, ".png"), {height, width, 3}, i);
    png(StrCat("large/big_", i, "_x2.png"), {2 * height + i % 2, 2 * width, 3},
        10 + i);
    png(StrCat("alpha/", i, ".png"), {5, 4 + i, 1 + i % 4}, 20 + i);
    folder.Write(StrCat("webp/", i, ".webp"),
                 WebpBytes({.height = 3 + i,
                            .width = 5,
                            .pixels = IntegersAs<uint8_t>(int64_t{15} * (3 + i),
                                                          60 + i)}));
    folder.Write(StrCat("palette/", i, ".png"),
                 NoisePng({.height = 4U + i,
                           .width = 6,
                           .bits = 4,
                           .color_type = 3,
                           .chunks = PngChunk(
                               "PLTE", BytesOf(IntegersAs<uint8_t>(48, i)))},
                          3, 30 + i));
    folder.Write(
        StrCat("deep/", i, ".png"),
        NoisePng({.height = 4U + i, .width = 5, .bits = 16, .color_type = 2},
                 30, 40 + i));
  }
  for (int i = 0; i < 8; ++i) {
    const auto colors = static_cast<JpegColors>(i % 4);
    const int channels = i % 4 == 0 ? 1 : i % 4 == 1 ? 3 : 4;
    folder.Write(
        StrCat("jpeg/", i, ".jpg"),
        JpegBytes({.height = 10 + i,
                   .width = 19,
                   .pixels = IntegersAs<uint8_t>(
                       int64_t{19} * (10 + i) * channels, 50 + i),
                   .colors = colors,
                   .sampling = i == 5 ? std::pair(2, 2) : std::pair(1, 1),
                   .progressive = i == 1,
                   .orientation = i + 1}));
  }
}

void WriteArrayFiles(const TempFolder& folder) {
  for (int i = 0; i < 6; ++i) {
    const Shape shape = {5 + i, 4};
    const int64_t size = shape.elements();
    const std::string floats = BytesOf(Samples(size, i));
    const std::string ids = BytesOf(IntegersAs<int64_t>(5 + i, i, 9));
    folder.Write(
        StrCat("arrays/", i, ".npy"),
        i % 2 == 0
            ? NpyBytes("<f4", shape, floats, {.fortran_order = i == 2})
            : NpyBytes("<f8", shape, BytesOf(IntegersAs<double>(size, i))));
    folder.Write(StrCat("complex/", i, ".npy"),
                 NpyBytes("<c8", {size / 2}, floats));
    folder.Write(StrCat("archives/", i, ".npz"),
                 ZipBytes({{"x.npy", NpyBytes("<f4", shape, floats)},
                           {"ids.npy", NpyBytes("<i8", {5 + i}, ids)}},
                          /*deflate=*/i % 2 == 0));
    folder.Write(StrCat("raw/", i, ".bin"),
                 BytesOf(IntegersAs<uint16_t>(2 * size + 2, i, 1000)));
  }
}

void WriteTextFiles(const TempFolder& folder) {
  // Accents that are joined and apart, a ligature, a superscript, both cases.
  folder.Write(
      "lines.txt",
      "\uFEFFThe caf\u00E9\r\nthe cafe\u0301 is open\n\n\uFB01ve m\u00B2\n"
      "  \nfive m2 is THE caf\u00E9\nopen\nopen\nis the  end\n\n");
  std::string csv = "Audio,text,start,duration,end,label\n";
  std::string jsonl;
  std::string semicolons = "id;score;note\n";
  std::string bars = "id|note\n";
  std::string spaces;
  for (int i = 0; i < 6; ++i) {
    folder.Write(StrCat("texts/", i, i == 4 ? ".md" : ".TXT"),
                 StrCat("line ", i, "\r\n", std::string(i, 'z'), "\n\n"));
    absl::StrAppend(&csv, "near/", i, ".wav,\"say, \"\"", i, "\"\"\",0.00", i,
                    ",0.01", i, ",0.01", i + 2, ",", i % 3, "\n");
    absl::StrAppend(&jsonl, R"({"id": ")", i, R"(", "a": {"b": )", i, ".25},",
                    R"( "text": "caf\u00e9 )", i,
                    i == 2 ? R"(", "c": [[[[1]]]]})" : "\"}", "\n");
    absl::StrAppend(&semicolons, "r", i, ";", i, ",125;\"q", i, "\"\n");
    absl::StrAppend(&bars, "r", i, "|\"q", i, "\"\n");
    absl::StrAppend(&spaces, "utt", i, "  skipped some  words ", i, "\n");
  }
  folder.Write("zipped/texts.zip",
               ZipBytes({{"b/2.txt", "two"},
                         {"a/1.txt", "one"},
                         {"list.csv", "path\na/1.txt\nb/2.txt\na/3.txt\n"},
                         {"a/3.txt", "three"}},
                        /*deflate=*/true));
  folder.Write("clips.csv", csv);
  folder.Write("lists/clips.jsonl", jsonl);
  folder.Write("lists/semicolons.csv", semicolons);
  folder.Write("lists/bars.txt", bars);
  folder.Write("lists/spaces.txt", spaces);
  folder.Write("lists/bad.tsv", "id\tn\na\t1\nb\tx\n\nc\t3\nd\t4\ne\t5\n");
  for (int i = 0; i < 6; ++i) {
    std::string table = "time;a;b\n";
    std::string bare = "# numbers\n";
    for (int row = 0; row < 3 + i * 5 % 6; ++row) {
      absl::StrAppend(&table, "t", row, ";", i + row, ",5;",
                      row == i + 1 ? "" : StrCat(-row), "\n");
      absl::StrAppend(&bare, i, ".25 ", row, "e1\n");
    }
    folder.Write(StrCat("tables/", i, ".csv"), table);
    folder.Write(StrCat("bare_tables/", i, ".txt"), bare);
    folder.Write(StrCat("parts/", i / 2, "/", i, ".jsonl"),
                 StrCat(R"({"path": ")", i, R"(.wav", "ids": [)", i,
                        i % 2 == 0 ? ", 7" : "", R"(], "parts": [{"x": [0.5, )",
                        i, "]}]", i % 3 == 0 ? R"(, "n": 9})" : "}"));
  }
}

}  // namespace

void WriteCorpus(const TempFolder& folder) {
  WriteAudioFiles(folder);
  WriteImageFiles(folder);
  WriteArrayFiles(folder);
  WriteTextFiles(folder);
  WriteTokenCorpus(folder);
  WriteShardCorpus(folder);
}

}  // namespace shapeline::testing
