// Shards, the shard-local order, files as bytes, and stated durations.
#include "absl/strings/str_cat.h"
#include "tests/io/arrow_tables.h"
#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

using absl::StrCat;

std::string ClipBytes(int samples, uint32_t seed, int rate = 16000) {
  const TempFolder folder;
  folder.WriteWav("a.wav", Samples(samples, seed), {.rate = rate});
  return folder.Read("a.wav");
}

std::string PictureBytes(int width) {
  const TempFolder folder;
  const std::vector<int32_t> values = Integers(int64_t{6} * width, width, 256);
  folder.WritePng("a.png", {2, width, 3}, {values.begin(), values.end()});
  return folder.Read("a.png");
}

// Each column holds five files.
Dataset TableOfFiles() {
  const auto column = [](const std::string& name, const auto& file) {
    std::vector<std::string> files(5);
    for (int i = 0; i < 5; ++i) files[i] = file(i + 1);
    return TestArray::Texts("z", files).Named(name);
  };
  const auto numbers = [](int i) { return BytesOf(Integers(i, i, 99)); };
  ArrowArrayStream stream = StreamOf({TestArray::Struct(
      {column("audio", [](int i) { return ClipBytes(9 * i, i); }),
       column("image", PictureBytes),
       column("array", [&](int i) { return NpyBytes("<i4", {i}, numbers(i)); }),
       column("raw", numbers),
       column("text", [](int i) { return StrCat("line ", i, "\r\n"); }),
       column("table", [](int i) { return StrCat("a,b\n", i, ",0.5\n"); })})});
  return FromArrow(&stream);
}

Dataset Utterances(const std::string& shards) {
  return ReadShards(shards,
                    {.fields = {{"audio", {"flac", "wav"}}, {"text", {"txt"}}}})
      .Map("audio", DecodeAudio({.rate = 16000}))
      .Map("text", ReadText());
}

Dataset StatedClips(const std::string& root, const Fields& fields,
                    const DecodeAudioOptions& options) {
  return ReadManifest(root + "/shards/stated.csv",
                      {.columns = {{"audio", ColumnType::kPath},
                                   {"start"},
                                   {"duration"}}})
      .Map(fields, DecodeAudio(options))
      .Shuffle()
      .Batch(2);
}

}  // namespace

void WriteShardCorpus(const TempFolder& folder) {
  int count = 0;
  for (const int size : {25, 3, 40, 22}) {
    std::vector<std::pair<std::string, std::string>> members;
    for (int i = 0; i < size; ++i, ++count) {
      // Not in the order of their names.
      const std::string stem = StrCat("s", i % 2, "/", count * 37 % 101);
      members.emplace_back(stem + ".wav", ClipBytes(5 + count * 7 % 23, count));
      members.emplace_back(stem + ".txt", StrCat("say ", count));
    }
    folder.Write(StrCat("shards/train-", size, ".tar"), TarBytes(members));
  }
  std::vector<std::pair<std::string, std::string>> dotted;
  std::string stated = "audio,start,duration\n";
  for (int i = 0; i < 5; ++i) {
    dotted.emplace_back(StrCat(i, ".a.txt"), StrCat("a", i));
    dotted.emplace_back(StrCat(i, ".b.TXT"), StrCat("b", i));
    // They last 30 ms.
    folder.Write(StrCat("shards/", i, ".wav"), ClipBytes(30, i, 1000));
    absl::StrAppend(&stated, i, ".wav,0.00", i, ",0.0", 10 + 10 * i, "\n");
  }
  folder.Write("shards/dotted.tar", TarBytes(dotted));
  folder.Write("shards/stated.csv", stated);
}

std::vector<FrozenGraph> ShardGraphs(const std::string& root) {
  const std::string dotted = root + "/shards/dotted.tar";
  const Dataset speech = Utterances(root + "/shards/train-*.tar");
  const Dataset local = speech.Shuffle({.window = 16, .streams = 3});
  return {
      {"shards", speech.Shuffle().Batch(16)},
      {"shards/first_dot",
       ReadShards(dotted, {.fields = {{"a", {"a.txt"}}, {"b", {"b.txt"}}}})
           .Map("b", ReadText())
           .Batch(2)},
      {"shards/last_dot",
       ReadShards(dotted, {.fields = {{"text", {"txt"}}},
                           .extension_at = ExtensionAt::kLastDot})
           .Map("text", ReadText())
           .Shuffle()
           .Batch(4)},
      {"shuffle/window/batch", local.Batch(7)},
      {"shuffle/window/default_streams",
       Range(200).Shuffle({.window = 16}).Batch(12)},
      {"shuffle/window/bucket",
       local.BucketByLength({.field = "audio", .budget = 140})},
      {"bytes/read", ListFiles(dotted + "/*", {.field = "x"})
                         .Map("x", ReadBytes())
                         .Shuffle()
                         .Batch(4)},
      {"bytes/decode", TableOfFiles()
                           .Map("audio", DecodeAudio({.rate = 16000}))
                           .Map("image", DecodeImage())
                           .Map("array", DecodeArray({.dtype = DType::kI32}))
                           .Map("raw", DecodeRaw({.stored = DType::kI32}))
                           .Map("text", ReadText())
                           .Map("table", DecodeCsv())
                           .Shuffle()
                           .Batch(2)},
      {"audio/trust_duration",
       StatedClips(root, {"audio", "duration"},
                   {.rate = 1000, .trust_duration = true})},
      {"audio/trust_duration/segments",
       StatedClips(root, {"audio", "start", "duration"},
                   {.rate = 2000,
                    .resample = true,
                    .trust_duration = true,
                    .tolerance = 0.03})}};
}

}  // namespace shapeline::testing
