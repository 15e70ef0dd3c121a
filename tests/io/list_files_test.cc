#include "shapeline/io/list_files.h"

#include <sys/stat.h>

#include <filesystem>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

namespace fs = std::filesystem;

void Touch(const TempFolder& folder, const Strings& names) {
  for (const std::string& name : names) folder.Write(name, "");
}

TEST(ListFiles, HasOneOrderHoweverTheFilesWereMade) {
  const TempFolder folder;
  Touch(folder, {"lr/a.png", "lr/b.png", "lr/B.png", "lr/é.png", "lr/a-1.png",
                 "lr/10.png", "lr/9.png"});
  Touch(folder, {"hr/9.jpg", "hr/10.jpg", "hr/a-1.jpg", "hr/é.jpg", "hr/B.jpg",
                 "hr/b.jpg", "hr/a.jpg"});
  const Dataset data = Zip({ListFiles(folder / "lr/*.png", {.field = "lr"}),
                            ListFiles(folder / "hr", {.field = "hr"})});
  EXPECT_THAT(ReadKeys(data),
              ElementsAre("10", "9", "B", "a", "a-1", "b", "é"));
  EXPECT_THAT(ReadRows(data)[0].fields[1].strings,
              ElementsAre(folder / "hr/10.jpg"));
  EXPECT_TRUE(CheckDataset(data.Shuffle().Batch(3)));
}

TEST(ListFiles, MatchesGlobsAtAnyDepth) {
  const TempFolder folder;
  Touch(folder, {"a.wav", "b.WAV", "c.txt", "x/d.wav", "x/y/e.flac", "z/d1.wav",
                 "w.wav/f.txt"});
  EXPECT_THAT(ReadKeys(ListFiles(folder / "*.wav")), ElementsAre("a", "b"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "**/*.wav")),
              ElementsAre("a", "b", "x/d", "z/d1"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "[xz]/d?.*")), ElementsAre("z/d1"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "x/**")), ElementsAre("d", "y/e"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "x/d.wav")), ElementsAre("d"));
  const Dataset audio = ListFiles(
      folder.path(),
      {.endings = {"wav", ".flac"},
       .key = [](std::string_view key) { return std::string(1, key.back()); }});
  EXPECT_THAT(ReadKeys(audio), ElementsAre("a", "b", "d", "e", "1"));
  EXPECT_EQ(ReportAfterEpoch(audio).Total("files with other endings left out"),
            2);
}

TEST(ListFiles, SkipsHiddenFilesAndSurvivesOddNamesAndLoops) {
  const TempFolder folder;
  Touch(folder, {"my [1] set/a (2).wav", "my [1] set/._a (2).wav",
                 "my [1] set/.git/b.wav"});
  fs::create_directory_symlink(".", folder / "my [1] set/loop");
  const Dataset data = ListFiles(folder / "my [1] set/**/*.wav");
  EXPECT_THAT(ReadKeys(data), ElementsAre("a (2)"));
  EXPECT_EQ(ReportAfterEpoch(data).Total("hidden files and folders left out"),
            2);
}

TEST(ListFiles, MatchesExtensionsInAnyCaseAndCountsWhatIsHidden) {
  const TempFolder folder;
  Touch(folder,
        {"a.jpg", "b.JPEG", "c [é].Jpg", ".DS_Store", "__MACOSX/._a.jpg"});
  const Dataset data = ListFiles(folder.path(), {.endings = {"jpg", "jpeg"}});
  EXPECT_THAT(ReadKeys(data), ElementsAre("a", "b", "c [é]"));
  EXPECT_EQ(ReportAfterEpoch(data).Total("hidden files and folders left out"),
            2);
  EXPECT_THAT(ListFiles(folder.path(), {.endings = {"png"}}).Open(),
              FailsWith("no file matches", "extension of png"));
}

TEST(ListFiles, TakesAFilesNameLiterallyAndALetterAsOne) {
  const TempFolder folder;
  Touch(folder, {"a[1].wav", "a1.wav", "é.wav", "ab.wav"});
  EXPECT_THAT(ReadKeys(ListFiles(folder / "a[1].wav")), ElementsAre("a[1]"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "?.wav")), ElementsAre("é"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "[éè].wav")), ElementsAre("é"));
}

TEST(ListFiles, NamesABrokenLinkThatMayHaveBeenAFolder) {
  for (const char* name : {"part2", "v1.0", "train.clean"}) {
    const TempFolder folder;
    folder.Write("part1/a.wav", "");
    std::filesystem::create_symlink(folder / "unmounted", folder / name);
    for (const Dataset& data :
         {ListFiles(folder / "**/*.wav"), ListFiles(folder / "*/a.wav"),
          ListFiles(folder.path(), {.endings = {"wav"}})}) {
      EXPECT_THAT(data.Open({.skip_bad = 9}),
                  FailsWith("the link", folder / name, "unmounted"));
    }
    EXPECT_THAT(ReadKeys(ListFiles(folder / "*1/*.wav")),
                ElementsAre("part1/a"));
  }
}

TEST(ListFiles, NamesAnEntryWhoseStatFails) {
  const TempFolder folder;
  folder.Write("a.wav", "");
  // The name is too long to look up, whoever runs the test.
  std::filesystem::create_symlink(std::string(300, 'x'), folder / "b.txt");
  EXPECT_THAT(ListFiles(folder / "**/*.wav").Open(),
              FailsWith("b.txt", "too long"));
}

TEST(ListFiles, CountsPipesAndBrokenLinksToOtherFiles) {
  const TempFolder folder;
  folder.Write("a.wav", "");
  ASSERT_EQ(mkfifo((folder / "b.wav").c_str(), 0600), 0);
  std::filesystem::create_symlink("gone", folder / "notes.txt");
  const Report report = ReportAfterEpoch(ListFiles(folder / "**/*.wav"));
  EXPECT_EQ(report.rows, 1);
  EXPECT_EQ(report.Total("pipes, sockets and devices left out"), 1);
  EXPECT_EQ(report.Total("broken links left out"), 1);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("notes.txt")));
}

TEST(ListFiles, SurvivesLinksToParentsAndToThemselves) {
  const TempFolder folder;
  for (int i = 0; i < 16; ++i) {
    const std::string name = std::to_string(i);
    Touch(folder, {name + "/a.wav"});
    fs::create_directory_symlink("..", folder / (name + "/up"));
    fs::create_symlink("self", folder / (name + "/self"));
  }
  EXPECT_EQ(ReadKeys(ListFiles(folder.path(), {.endings = {"wav"}})).size(),
            16);
}

TEST(FromFiles, StandsInForAListing) {
  const TempFolder folder;
  const Strings paths = {"b/1.wav", "a-1.wav", "a.wav"};
  const Dataset known = FromFiles(folder.path(), paths, {.field = "audio"});
  EXPECT_THAT(ReadKeys(known), ElementsAre("a", "a-1", "b/1"));
  EXPECT_THAT(ReadRows(known)[2].fields[0].strings,
              ElementsAre(folder / "b/1.wav"));
  EXPECT_TRUE(CheckDataset(known.Shuffle().Batch(2)));

  Touch(folder, paths);
  const Dataset listed = ListFiles(folder.path(), {.field = "audio"});
  EXPECT_EQ(Unwrap(known.Shuffle().Open()).state().Serialize(),
            Unwrap(listed.Shuffle().Open()).state().Serialize());
}

TEST(ListFiles, NamesAMissingFolderAndAnEmptyMatch) {
  const TempFolder folder;
  Touch(folder, {"a.txt"});
  const Dataset missing = ListFiles(folder / "clips/*.wav");
  EXPECT_THAT(missing, IsOk());
  EXPECT_THAT(missing.Open(),
              FailsWith("list_files_test.cc:",
                        "there is no folder \"" + folder / "clips"));
  EXPECT_THAT(ListFiles(folder / "*.wav").Open(),
              FailsWith("no file matches", folder / "*.wav"));
  EXPECT_THAT(ListFiles(""), FailsWith("empty"));
}

}  // namespace
}  // namespace shapeline::testing
