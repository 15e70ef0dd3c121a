// Runs `index`, as a user would.
#include <filesystem>

#include "tests/cli/command_fixture.h"

namespace shapeline::testing {
namespace {

class IndexCommand : public CommandFixture {
 protected:
  IndexCommand() {
    folder_.WriteWav("a.wav", Tone(300, 100));
    const std::string shard =
        TarBytes({{"0.wav", folder_.Read("a.wav")},
                  {"0.txt", "one"},
                  {"1\x1b.wav", folder_.Read("a.wav").substr(0, 99)},
                  {"1.txt", "eleven"}});
    folder_.Write("shards/s-0.tar", shard);
    folder_.Write("shards/s-1.tar", shard);
  }
};

TEST_F(IndexCommand, WritesASidecarBesideEachShardAndSaysWhatItHolds) {
  // The second time, the shell also gives it the sidecars.
  for (const std::string shards :
       {"shards/*", "shards/*", "shards", "'shards/s-{0..1}.tar'"}) {
    const Outcome outcome = Shapeline("index --json " + shards);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out,
                HasSubstr("shards/s-1.tar.slindex: 1 audio file, 2 texts, 1 "
                          "that no decoder accepts, such as \"1\\x1b.wav\"\n"));
    const Json written = outcome.LastLine()["shards"];
    ASSERT_EQ(written.size(), 2);
    EXPECT_EQ(written[0]["kept_texts"], 0);
    EXPECT_TRUE(std::filesystem::exists(folder_ / "shards/s-1.tar.slindex"));
  }
}

TEST_F(IndexCommand, TakesAFolderForThemAndKeepsShortTexts) {
  const Outcome outcome = Shapeline("index shards --out new --text-bytes 3");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("new/s-0.tar.slindex"),
                                 HasSubstr("2 texts (1 kept)")));
  EXPECT_THAT(folder_.Read("new/s-0.tar.slindex"),
              AllOf(HasSubstr("one"), Not(HasSubstr("eleven"))));
}

TEST_F(IndexCommand, NamesAFileThatIsNoArchive) {
  folder_.Write("page.tar", "<html>");
  const Outcome outcome = Shapeline("index page.tar");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("page.tar"), HasSubstr("not a tar or zip")));
  EXPECT_EQ(Shapeline("index").status, 2);
}

}  // namespace
}  // namespace shapeline::testing
