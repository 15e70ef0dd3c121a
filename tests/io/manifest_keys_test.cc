#include <filesystem>

#include "shapeline/io/read_manifest.h"
#include "shapeline/io/relative_keys.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

class ManifestKeys : public ::testing::Test {
 protected:
  // A manifest in `corpus` of 200 paths that start with `prefix`.
  Dataset Clips(const std::string& corpus, const std::string& prefix,
                const KeyFunction& key) const {
    std::string text = "audio\n";
    for (int i = 0; i < 200; ++i) text += prefix + std::to_string(i) + ".wav\n";
    return ReadManifest(folder_.Write(corpus + "/m.csv", text),
                        {.columns = {{"audio", ColumnType::kPath}},
                         .key = "audio",
                         .key_function = key});
  }

  Dataset Rows(const std::string& key, const KeyFunction& function) const {
    return ReadManifest(
        folder_.Write("rows.csv", "id\na1\na2\nb3\n"),
        {.columns = {{"id"}}, .key = key, .key_function = function});
  }

  const TempFolder folder_;
};

TEST_F(ManifestKeys, KeepTheSplitWhenAbsolutePathsMove) {
  const Strings held_out =
      ReadKeys(Clips("plain", "wavs/", {}).Split().held_out);
  ASSERT_GT(held_out.size(), 5);
  for (const std::string corpus : {"data", "scratch"}) {
    const Dataset clips = Clips(corpus, folder_ / corpus + "/wavs/",
                                KeysRelativeTo(folder_ / corpus));
    EXPECT_EQ(ReadKeys(clips.Split().held_out), held_out);
  }
}

TEST_F(ManifestKeys, AreInTheFingerprintByTheirValues) {
  const LoaderState state = Unwrap(Clips("a", "wavs/", {}).Open()).state();
  EXPECT_THAT(Unwrap(Clips("a", "wavs/", KeysRelativeTo(folder_ / "a")).Open())
                  .Resume(state),
              IsOk());
  const auto marked = [](std::string_view key) {
    return std::string(key) + '!';
  };
  EXPECT_THAT(Unwrap(Clips("a", "wavs/", marked).Open()).Resume(state),
              FailsWith("data"));
}

TEST_F(ManifestKeys, StartFromTheRowIndexWithoutAKeyColumn) {
  EXPECT_THAT(ReadKeys(Rows("",
                            [](std::string_view key) {
                              return "train/" + std::string(key);
                            })),
              ElementsAre("train/0", "train/1", "train/2"));
}

TEST_F(ManifestKeys, AreCheckedAfterTheFunction) {
  EXPECT_THAT(
      Rows("id", [](std::string_view key) { return std::string(1, key[0]); })
          .Open(),
      FailsWith("`key_function` gives 1 repeat:", "lines 2 and 3"));
  EXPECT_THAT(
      Rows("id",
           [](std::string_view key) {
             return std::string(key == "a2" ? "" : key);
           })
          .Open(),
      FailsWith("rows.csv:3", "`key_function` gives an empty key", "a2"));
  EXPECT_THAT(Rows("id",
                   [](std::string_view) -> std::string {
                     throw std::runtime_error("no speaker");
                   })
                  .Open(),
              FailsWith("rows.csv", "no speaker"));
}

TEST_F(ManifestKeys, LoseOnlyTheFolderThatIsNamed) {
  const KeyFunction below_data = KeysRelativeTo("/data/./corpus/");
  EXPECT_EQ(below_data("/data/corpus/a/b"), "a/b");
  EXPECT_EQ(below_data("/data/corpus2/a"), "/data/corpus2/a");
  EXPECT_EQ(below_data("./data/corpus/a"), "./data/corpus/a");
  EXPECT_EQ(
      KeysRelativeTo("")((std::filesystem::current_path() / "a").string()),
      "a");

  folder_.Write("real/a.wav", "");
  std::filesystem::create_directory_symlink("real", folder_ / "link");
  const KeyFunction linked = KeysRelativeTo(folder_ / "link");
  EXPECT_EQ(linked(folder_ / "link/a"), "a");
  EXPECT_EQ(
      linked((std::filesystem::canonical(folder_ / "real") / "a").string()),
      "a");
}

}  // namespace
}  // namespace shapeline::testing
