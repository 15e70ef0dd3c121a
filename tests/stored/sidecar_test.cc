// A sidecar that a release wrote must serve its shard in every later one.
#include <filesystem>

#include "shapeline/shapeline.h"
#include "shapeline/testing/testing.h"
#include "tests/io/sample_files.h"
#include "tests/stored/versions.h"

namespace shapeline::testing {
namespace {

// Every kind of facts, in more entries than lie between two restarts.
std::string StoredShardBytes() {
  const TempFolder folder;
  NamedBytes members;
  for (const int i : {3, 1, 4, 2}) {
    const std::string stem = "clips/" + std::to_string(i);
    folder.WriteWav("a.wav", Tone(440, 10 * i));
    folder.WritePng("a.png", {1, i, 1}, NoiseBytes(i));
    members.insert(members.end(),
                   {{stem + ".wav", folder.Read("a.wav")},
                    {stem + ".png", folder.Read("a.png")},
                    {stem + ".npy", NpyBytes("|u1", {i}, std::string(i, 'n'))},
                    {stem + ".bin", std::string(i, '\xff')},
                    {stem + ".txt", std::string(i, 't')}});
  }
  return TarBytes(members);
}

Dataset EveryMember(const std::string& shard) {
  return ReadShards(shard, {.fields = {{"wav", {"wav"}},
                                       {"png", {"png"}},
                                       {"npy", {"npy"}},
                                       {"bin", {"bin"}},
                                       {"txt", {"txt"}}}})
      .Map("wav", DecodeAudio({.rate = 16000}))
      .Map("png", DecodeImage())
      .Map("npy", DecodeArray({.dtype = DType::kU8}))
      .Map("bin", DecodeRaw({.stored = DType::kU8}))
      .Map("txt", ReadText());
}

void ExpectSidecarToServe(const std::string& shard) {
  SCOPED_TRACE(shard);
  Loader loader = Unwrap(EveryMember(shard).Open());
  const Report report = loader.report();
  EXPECT_THAT(report.warnings, ::testing::IsEmpty());
  // A member is read only if its decoder has been revised since.
  int64_t revised = 0;
  for (const Report::Count& count : report.counts) {
    if (count.what.ends_with("of another release")) revised += count.count;
  }
  const auto size =
      static_cast<int64_t>(std::filesystem::file_size(shard + ".slindex"));
  EXPECT_EQ(report.storage.bytes > size, revised > 0);

  const TempFolder alone;
  std::filesystem::copy(shard, alone.path());
  Loader unindexed = Unwrap(EveryMember(alone.path()).Open());
  const std::vector<PlainRecord> rows = RowsOf(Unwrap(ReadEpoch(unindexed)));
  EXPECT_EQ(rows.size(), 4);
  EXPECT_EQ(RowsOf(Unwrap(ReadEpoch(loader))), rows);
}

TEST(Store, Sidecar) {
  const TempFolder folder;
  const std::string shard = StoreIn(folder) + "/shard.tar";
  if (!std::filesystem::exists(shard)) {
    std::ofstream(shard, std::ios::binary) << StoredShardBytes();
    ASSERT_THAT(WriteShardIndex(shard, {.text_bytes = 2}), IsOk());
  }
  ExpectSidecarToServe(shard);
}

TEST(Stored, SidecarsServeTheirShards) {
  for (const std::string& shard : StoredPaths("shard.tar"))
    ExpectSidecarToServe(shard);
}

}  // namespace
}  // namespace shapeline::testing
