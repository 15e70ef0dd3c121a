// Runs `scan` and `decode`, as a user would.
#include <filesystem>

#include "tests/cli/command_fixture.h"

namespace shapeline::testing {
namespace {

class FileCommands : public CommandFixture {
 protected:
  FileCommands() {
    folder_.WriteWav("data/a.wav", Tone(300, 8000));
    folder_.WriteWav("data/b", {0.5, 0.25, 0, -0.5},
                     {.rate = 8000, .channels = 2});
    folder_.WritePng("data/c [1].jpg", {1, 2, 4}, {1, 2, 3, 255, 4, 5, 6, 0});
    folder_.WriteNpy<double>("data/d.npy", {2, 1}, {0.5, 2});
    folder_.Write("data/e.txt", "\xEF\xBB\xBFé\r\nb");
    folder_.Write("data/LICENSE", "Some words.");
    folder_.Write("data/._a.wav", "");
  }

  // Returns the exit status.
  int Run(const std::string& arguments) const {
    return Shapeline(arguments).status;
  }

  Json Result() const { return Outcome{0, folder_.Read("out"), ""}.LastLine(); }

  void ExpectIn(const char* stream, const std::string& text) const {
    EXPECT_THAT(folder_.Read(stream), ::testing::HasSubstr(text));
  }

  template <typename T>
  void ExpectDecoded(const std::string& arguments,
                     const std::vector<int>& shape,
                     const std::vector<T>& values) const {
    ASSERT_EQ(Run("decode " + arguments + " x.npy --json"), 0)
        << folder_.Read("err");
    EXPECT_EQ(Result()["shape"], shape);
    EXPECT_EQ(folder_.Read("x.npy").substr(128), BytesOf(values));
  }
};

TEST_F(FileCommands, ScanSumsUpEachKind) {
  ASSERT_EQ(Run("scan data data/a.wav --deep --json"), 0)
      << folder_.Read("out");
  Json result = Result();
  EXPECT_EQ(result["files"], 6);
  EXPECT_EQ(result["bad"], Json::array());
  Json& kinds = result["kinds"];
  EXPECT_EQ(kinds["audio"]["seconds"]["max"], 0.5);
  EXPECT_EQ(kinds["audio"]["rates"]["8000"], 1);
  EXPECT_EQ(kinds["image"]["width"]["min"], 2);
  EXPECT_EQ(kinds["array"]["types"]["float64[any, 1]"], 1);
  EXPECT_EQ(kinds["text"]["lines"]["total"], 2);
  EXPECT_EQ(kinds["text"]["characters"]["total"], 3);
  EXPECT_EQ(kinds["other"]["files"], 1);
  ExpectIn("out", "16000 (1), 8000 (1)");
}

TEST_F(FileCommands, ScanListsEveryBadFile) {
  folder_.Write("data/cut.wav", folder_.Read("data/a.wav").substr(0, 999));
  folder_.Write("data/empty.PNG", "");
  folder_.Write("data/latin.csv", "caf\xE9");
  std::string png = folder_.Read("data/c [1].jpg");
  png[png.size() - 13] ^= 1;
  folder_.Write("data/flipped.png", png);
  EXPECT_EQ(Run("scan data --json"), 1);
  EXPECT_EQ(Result()["bad"].size(), 3);
  EXPECT_EQ(Result()["bad"][0]["path"], "data/cut.wav");
  ExpectIn("out", "\"data/cut.wav\": it is truncated");
  ExpectIn("out", "\"data/latin.csv\": line 1");
  EXPECT_EQ(Run("scan 'data/*.png' --deep"), 1);
  ExpectIn("out", "bad: 2 of 2 files");
  ExpectIn("out", "CRC error");
  EXPECT_EQ(Run("scan nowhere --json"), 1);
  EXPECT_TRUE(Result().contains("error"));
  ExpectIn("err", "shapeline: there is no folder or file \"nowhere\"");
  EXPECT_EQ(Run("scan"), 2);
}

TEST_F(FileCommands, DecodeSavesWhatAPipelineWouldSee) {
  ExpectDecoded<float>("data/b", {2, 2}, {0.5, 0.25, 0, -0.5});
  ExpectDecoded<float>("--channels 1 data/b", {2, 1}, {0.375, -0.25});
  ExpectDecoded<float>("data/d.npy", {2, 1}, {0.5, 2});
  ExpectDecoded<uint8_t>("data/c*", {1, 2, 4}, {1, 2, 3, 255, 4, 5, 6, 0});
  ExpectDecoded<uint8_t>("--channels 3 data/c*", {1, 2, 3}, {1, 2, 3, 4, 5, 6});
  ExpectDecoded<uint8_t>("--channels 1 --alpha white data/c*", {1, 2, 1},
                         {2, 255});
  ASSERT_EQ(Run("decode data/a.wav x.npy --rate 8000"), 0);
  ExpectIn("out", "x.npy: f32[4000, 1] at 8000 Hz");
}

TEST_F(FileCommands, DecodeReplacesOnlyAnNpyFile) {
  const std::string recording = folder_.Read("data/b");
  EXPECT_EQ(Run("decode data/a.wav data/b"), 2);
  ExpectIn("err", "is not an .npy file");
  EXPECT_EQ(folder_.Read("data/b"), recording);
  EXPECT_EQ(Run("decode data/a.wav data/d.npy"), 0);
}

TEST_F(FileCommands, FailIfTheirOutputCannotBeWritten) {
  std::filesystem::create_symlink("/dev/full", folder_ / "out");
  const int status = std::system(ShellLine("scan data/a.wav").c_str());
  EXPECT_EQ(WEXITSTATUS(status), 1);
  EXPECT_THAT(folder_.Read("err"), HasSubstr("cannot write the output"));
}

TEST_F(FileCommands, DecodeTellsBadDataFromBadUsage) {
  EXPECT_EQ(Run("decode data/LICENSE x.npy"), 1);
  ExpectIn("err", "\"data/LICENSE\": expected audio");
  EXPECT_EQ(Run("decode none.wav x.npy"), 1);
  ExpectIn("err", "\"none.wav\": cannot open");
  EXPECT_EQ(Run("decode data/a.wav x.npy --channels 2"), 1);
  ExpectIn("err", "expected 2 channels, but found 1");
  EXPECT_EQ(Run("decode data/a.wav no/x.npy"), 1);
  for (const std::string arguments :
       {"data/a.wav", "data/a.wav x.npy --rate 0",
        "data/d.npy x.npy --rate 8000", "data/c* x.npy --channels 5",
        "data/d.npy ./data/d.npy"}) {
    EXPECT_EQ(Run("decode " + arguments), 2) << arguments;
  }
  EXPECT_FALSE(std::filesystem::exists(folder_ / "x.npy"));
}

}  // namespace
}  // namespace shapeline::testing
