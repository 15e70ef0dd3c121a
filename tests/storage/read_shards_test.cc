#include "shapeline/io/read_shards.h"

#include <filesystem>

#include "shapeline/io/decode_image.h"
#include "tests/public_data.h"
#include "tests/storage/corpus_test_util.h"

namespace shapeline::testing {
namespace {

// Each record as "key: text text".
Strings Samples(const std::string& pattern, const ReadShardsOptions& options,
                const LoaderOptions& loader = {}) {
  Dataset data = ReadShards(pattern, options);
  for (const ShardField& field : options.fields) {
    data = data.Map(field.name, ReadText({.drop_final_line_end = true}));
  }
  Strings samples;
  for (const PlainRecord& record : ReadRows(data, loader)) {
    samples.push_back(record.key + ':');
    for (const PlainField& field : record.fields) {
      samples.back() += ' ' + field.strings.at(0);
    }
  }
  return samples;
}

// Each holds its own name.
std::string Shard(const TempFolder& folder, const Strings& names,
                  const std::string& shard = "s.tar") {
  Members members;
  for (const std::string& name : names) members.emplace_back(name, name);
  return folder.Write(shard, TarBytes(members));
}

const ReadShardsOptions two_fields = {.fields = {{"a", {"a"}}, {"b", {"b"}}}};

TEST(ReadShards, KeepsThePromisesOfADataset) {
  const TempFolder folder;
  WriteShards(folder, 3, 5);
  folder.Write("train-0.json", "{}");
  const Dataset data = Speech(folder.path());
  EXPECT_EQ(ReadRows(data), ReadRows(Speech(folder / "train-{0..2}.tar")));
  EXPECT_EQ(ReadKeys(data).at(7), "train-1/00007");
  EXPECT_TRUE(CheckDataset(data.Shuffle().BucketByLength({"audio", 1200}),
                           {.records = ReadRows(data)}));
}

TEST(ReadShards, GroupsMembersWhereverTheyLieAndKeepsTheShardsOrder) {
  const TempFolder folder;
  EXPECT_THAT(
      Samples(Shard(folder, {"9.a", "10.a", "1.b", "9.b", "10.b", "1.a"}),
              two_fields),
      ElementsAre("s/9: 9.a 9.b", "s/10: 10.a 10.b", "s/1: 1.a 1.b"));
}

TEST(ReadShards, TellsApartEqualNamesInTwoShards) {
  const TempFolder folder;
  Shard(folder, {"0.a", "0.b"}, "x.tar");
  Shard(folder, {"0.a", "0.b"}, "y.tar");
  EXPECT_THAT(Samples(folder / "*.tar", two_fields),
              ElementsAre("x/0: 0.a 0.b", "y/0: 0.a 0.b"));
}

TEST(ReadShards, EndsTheKeyAtTheFirstOrTheLastDot) {
  const TempFolder folder;
  const std::string shard =
      Shard(folder, {"Track 2.0 (Clean).a", "Track 2.0 (Clean).b", "22.0/1.1.a",
                     "22.0/1.1.b", "22.0/1.a", "22.0/1.a1.a", "22.0/1.a1.b",
                     "22.0/1.b"});
  EXPECT_THAT(ReadShards(shard, two_fields).Open(),
              FailsWith("s/Track 2", "no member for \"a\"",
                        "\"Track 2.0 (Clean).a\"", "kLastDot"));
  EXPECT_THAT(Samples(shard, {.fields = {{"a", {"1.a"}}}}, {.skip_bad = 1}),
              ElementsAre("s/22.0/1: 22.0/1.1.a"));
  EXPECT_THAT(
      Samples(shard, {two_fields.fields, ExtensionAt::kLastDot}),
      ElementsAre(
          "s/Track 2.0 (Clean): Track 2.0 (Clean).a Track 2.0 (Clean).b",
          "s/22.0/1.1: 22.0/1.1.a 22.0/1.1.b", "s/22.0/1: 22.0/1.a 22.0/1.b",
          "s/22.0/1.a1: 22.0/1.a1.a 22.0/1.a1.b"));
}

TEST(ReadShards, TakesTheFirstExtensionThatASampleHasInAnyCase) {
  const TempFolder folder;
  const ReadShardsOptions options = {.fields = {{"x", {".Y", "x"}}}};
  EXPECT_THAT(Samples(Shard(folder, {"0.x", "0.y", "1.X", "2.Y"}), options),
              ElementsAre("s/0: 0.y", "s/1: 1.X", "s/2: 2.Y"));
  EXPECT_THAT(ReadShards(Shard(folder, {"0.x", "0.X"}), options).Open(),
              FailsWith("two members", "0.X", "0.x"));
}

TEST(ReadShards, CountsWhatBelongsToNoSample) {
  const TempFolder folder;
  const Dataset data =
      ReadShards(Shard(folder, {"__meta__/x.a", "README", "d/._0.a", "d/0.a",
                                "d/0.b", "d/0.json", "__MACOSX/d/._0.b"}),
                 two_fields);
  EXPECT_THAT(ReadKeys(data), ElementsAre("s/d/0"));
  EXPECT_EQ(
      ReportAfterEpoch(data).Total("members that belong to no sample left out"),
      4);
  EXPECT_THAT(ReadShards(Shard(folder, {"README"}), two_fields).Open(),
              FailsWith("no sample", "s.tar"));
}

TEST(ReadShards, SkipsASampleThatLacksAFieldOnlyWhenAsked) {
  const TempFolder folder;
  const std::string shard = Shard(folder, {"0.a", "0.b", "1.a", "2.a", "2.b"});
  EXPECT_THAT(ReadShards(shard, two_fields).Open(),
              FailsWith("s/1", "s.tar", "no member for \"b\"", "\"1.a\""));
  EXPECT_THAT(Samples(shard, two_fields, {.skip_bad = 1}),
              ElementsAre("s/0: 0.a 0.b", "s/2: 2.a 2.b"));
}

TEST(ReadShards, RenamesKeys) {
  const TempFolder folder;
  ReadShardsOptions options = two_fields;
  options.key = [](std::string_view key) { return std::string(key.substr(2)); };
  EXPECT_THAT(Samples(Shard(folder, {"0.a", "0.b"}), options),
              ElementsAre("0: 0.a 0.b"));
}

TEST(ReadShards, GivesEachOfFourRanksItsShareOfOneShard) {
  const TempFolder folder;
  WriteShards(folder, 1, 22);
  const Dataset data = Speech(folder.path()).Shuffle().Batch(2);
  Strings keys;
  for (int rank = 0; rank < 4; ++rank) {
    const auto batches = Unwrap(TryBatches(data, {.rank = rank, .ranks = 4}));
    EXPECT_EQ(batches.size(), 3);
    for (const std::string& key : KeysOf(RowsOf(batches))) keys.push_back(key);
  }
  EXPECT_THAT(keys, UnorderedElementsAreArray(ReadKeys(data)));
}

TEST(ReadShards, OpensFromATrustedIndexAloneAfterAMove) {
  const TempFolder folder;
  const TempFolder moved;
  WriteShards(folder, 2, 3);
  WriteShards(moved, 2, 3);
  const std::string index = folder / "index";
  ASSERT_THAT(Unwrap(Speech(folder / "*.tar").Open()).SaveIndex(index), IsOk());
  Loader loader =
      Unwrap(Speech(moved / "*.tar").Open({.trusted_index = index}));
  EXPECT_EQ(loader.report().storage.requests, 1);  // For the index.
  EXPECT_EQ(RowsOf(NextBatches(loader)), ReadRows(Speech(folder / "*.tar")));
}

TEST(ReadShards, RefusesMistakes) {
  const TempFolder folder;
  Shard(folder, {"0.a", "0.b"}, "s-0.tar");
  EXPECT_THAT(ReadShards("pipe:cat s.tar", two_fields), FailsWith("never run"));
  EXPECT_THAT(ReadShards("s.tar", {}), FailsWith("at least one field"));
  EXPECT_THAT(ReadShards("s.tar", {.fields = {{"a", {}}}}),
              FailsWith("\"a\" needs extensions"));
  EXPECT_THAT(ReadShards("s.tar", {.fields = {{"a", {"a"}}, {"a", {"b"}}}}),
              FailsWith("\"a\""));
  EXPECT_THAT(
      ReadShards(folder / "s-{0..1}.tar", two_fields).Open({.skip_bad = 9}),
      FailsWith("s-1.tar"));
}

TEST(ReadShards, RefusesAShardBesideItsCopy) {
  const TempFolder folder;
  Shard(folder, {"0.a", "0.b"}, "s.tar");
  Shard(folder, {"0.a", "0.b"}, "s.tar.gz");
  EXPECT_THAT(ReadShards(folder.path(), two_fields).Open(),
              FailsWith("s.tar\"", "s.tar.gz", "*.tar"));
  EXPECT_THAT(ReadKeys(ReadShards(folder / "*.tar", two_fields)),
              ElementsAre("s/0"));
}

TEST(ReadShards, ReadsOtherToolsShards) {
  SL_PUBLIC_DATA_OR_SKIP(tars, "containers/tar");
  EXPECT_THAT(Samples(tars / "webdataset_gzipped_members.tar",
                      {.fields = {{"text", {"txt"}}}}),
              ElementsAre(::testing::EndsWith("0001: hello"),
                          ::testing::EndsWith("0002: world"),
                          ::testing::EndsWith("0003: gzip")));
  const Records speech = ReadRows(Speech(tars / "wenet_speech.tar"));
  EXPECT_THAT(KeysOf(speech),
              ElementsAre(::testing::EndsWith("/aishell-BAC009S0724W0121"),
                          ::testing::EndsWith("/librispeech-1995-1837-0001")));
  EXPECT_EQ(
      ReadRows(ReadShards(tars / "webdataset_sample.tgz",
                          {.fields = {{"image", {"png"}}, {"label", {"cls"}}}})
                   .Map("image", DecodeImage())
                   .Map("label", ReadText()))
          .size(),
      90);
}

}  // namespace
}  // namespace shapeline::testing
