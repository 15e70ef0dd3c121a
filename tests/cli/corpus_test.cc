// What the command says about a corpus, and whether its advice works.
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "tests/cli/command_fixture.h"
#include "tests/io/sample_files.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

class CorpusCommandTest : public CommandFixture {
 protected:
  void Clips(const std::string& place, int count, bool damaged = false) const {
    for (int i = 0; i < count; ++i) {
      const std::string name = absl::StrCat("in/", place, i, ".wav");
      folder_.WriteWav(name, Tone(300, 800));
      if (damaged) folder_.Write(name, folder_.Read(name).substr(0, 500));
    }
  }

  // The error, which must name nothing that only a program could set.
  std::string Refusal(const std::string& job) const {
    const Outcome run = Shapeline("explain " + job);
    EXPECT_EQ(run.status, 1) << run.out;
    EXPECT_THAT(run.err,
                Not(::testing::ContainsRegex(
                    "`[a-z_.]+`|skip_bad|memory_limit|\\.(cc|h):|DecodeRaw")));
    return run.err;
  }

  // Each flag that an error lists to choose from.
  static std::vector<std::string> Choices(const std::string& error) {
    std::vector<std::string> flags;
    for (size_t at = error.find("\n  --"); at != std::string::npos;
         at = error.find("\n  --", at + 1)) {
      flags.push_back(error.substr(at + 3, error.find("  ", at + 3) - at - 3));
    }
    return flags;
  }
};

TEST_F(CorpusCommandTest, EverythingBeginsWithWhatWasUnderstood) {
  Clips("train/low/", 3);
  Clips("train/high/", 2);
  Clips("test/low/", 1);
  folder_.Write("in/README.md", "About");
  folder_.Write("in/.DS_Store", "");
  for (const std::string command :
       {"explain --html page.html", "train --steps 1 --out run"}) {
    const Outcome run = Shapeline(command + " classify --data in --json");
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(
        run.out,
        AllOf(::testing::StartsWith("Corpus\n  Layout       folders: "),
              HasSubstr("5 .wav files for training"),
              HasSubstr("1 .md file about the corpus: \"in/README.md\""),
              HasSubstr("1 hidden"), HasSubstr("own test set, \"in/test/\""),
              ::testing::ContainsRegex("\"low\" +3 +1  \"in/train/low/0.wav\""),
              HasSubstr("\n{\"corpus\":{")));
    const Json corpus = run.LastLine()["corpus"];
    EXPECT_EQ(corpus["split"], "corpus");
    EXPECT_EQ(corpus["test"]["records"], 1);
    EXPECT_EQ(corpus["left_out"][0]["examples"][0], "in/README.md");
    EXPECT_EQ(
        corpus["classes"][0],
        Json::parse(R"({"name": "high", "train_records": 2, "test_records": 0,
                                                    "example": "in/train/high/0.wav"})"));
  }
  for (const char* page : {"page.html", "run/report.html"}) {
    EXPECT_THAT(folder_.Read(page),
                AllOf(HasSubstr("</h1><section><h2>Corpus</h2>"),
                      HasSubstr("in/train/high/0.wav")));
  }
}

TEST_F(CorpusCommandTest, EachChoiceWorks) {
  const auto try_each = [&](const std::string& job) {
    const std::vector<std::string> choices = Choices(Refusal(job));
    EXPECT_EQ(choices.size(), 2) << job;
    for (const std::string& choice : choices) {
      const Outcome run = Shapeline(absl::StrCat("explain ", job, " ", choice));
      EXPECT_EQ(run.status, 0) << choice << '\n' << run.err;
    }
    std::filesystem::remove_all(folder_ / "in");
  };
  for (const char* place : {"ann/no_", "ann/yes_", "bob/no_", "bob/yes_"})
    Clips(place, 2);
  try_each("classify --data in");
  for (const char* place : {"cat/", "dog/", "test/cat/"}) Clips(place, 2);
  try_each("classify --data in");
  for (const char* place : {"dev/cat/", "dev/dog/", "test/cat/"})
    Clips(place, 2);
  try_each("classify --data in");
  for (const char* place : {"ann/no/", "ann/yes/", "bob/no/", "bob/yes/"})
    Clips(place, 2);
  try_each("classify --data in");
  for (const char* place : {"fold1/a", "fold2/b"}) Clips(place, 1);
  folder_.Write("in/meta.csv", "file,mood,age\na0.wav,sad,1\nb0.wav,glad,2\n");
  EXPECT_THAT(Refusal("classify --data in"), HasSubstr("Or --layout folders"));
  try_each("classify --data in");
  WriteUtterances(folder_, "in");
  folder_.Write("in/it's $new.csv", folder_.Read("in/list.csv"));
  try_each("tts --data in");
  WriteUtterances(folder_, "in");
  folder_.Write("in/list.csv",
                "audio,as said,as written\nwavs/1.wav,a,b\nwavs/2.wav,c,d\n");
  EXPECT_THAT(Refusal("tts --data in"), HasSubstr("--text-column 'as said'"));
  EXPECT_EQ(Shapeline("explain tts --data in --text-column 'as said'").status,
            0);
}

TEST_F(CorpusCommandTest, ASuggestedFlagSurvivesTheShell) {
  for (const std::string name :
       {"a; `touch ran` \"b", "\x1b[0m\n$(touch ran)'\xe9"}) {
    std::filesystem::remove_all(folder_ / "in");
    WriteUtterances(folder_, "in");
    folder_.Write("in/" + name + ".csv", folder_.Read("in/list.csv"));
    const std::vector<std::string> choices = Choices(Refusal("tts --data in"));
    ASSERT_EQ(choices.size(), 2);
    folder_.Write("pasted",
                  "\"$1\" explain tts --data in --json " + choices[0]);
    const Outcome run = Shapeline("", "bash pasted");
    ASSERT_EQ(run.status, 0) << choices[0] << '\n' << run.err;
    EXPECT_EQ(run.LastLine()["corpus"]["left_out"][0]["examples"][0],
              "in/list.csv");
    EXPECT_FALSE(std::filesystem::exists(folder_ / "ran"));
  }
}

TEST_F(CorpusCommandTest, AdvisesOneCountForBothParts) {
  for (const std::string place : {"low/", "high/"}) {
    Clips(place, 12);
    Clips(place + "cut", 12, /*damaged=*/true);
  }
  Clips("stray", 1);  // Both parts meet this one.
  for (const char* given : {"", " --skip-bad 3", " --skip-bad 24"}) {
    EXPECT_THAT(
        Refusal(absl::StrCat("classify --data in", given)),
        AllOf(HasSubstr("25 bad records"), HasSubstr("use --skip-bad 25 ")));
  }
  const Outcome run =
      Shapeline("train classify --data in --steps 1 --json --skip-bad 25");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.LastLine()["skipped"], 25);
}

TEST_F(CorpusCommandTest, TheCountCoversWhatTheModelCannotTake) {
  WriteLines(folder_, "in");
  WritePicture(folder_, "in/lone.png", 16, 40);
  WritePicture(folder_, "in/narrow.png", 32, 8);
  folder_.Write("in/narrow.txt", "aa");
  WriteLines(folder_, "test");
  folder_.Write("test/two.gt.txt", "a\nb\n");
  EXPECT_THAT(
      Refusal("ocr --data in --test test"),
      AllOf(HasSubstr("add that partner"), HasSubstr("narrow.png"),
            HasSubstr("too narrow for its text"), HasSubstr("several lines"),
            HasSubstr("use --skip-bad 3 ")));
  EXPECT_EQ(Shapeline("explain ocr --data in --test test --skip-bad 3").status,
            0);
}

TEST_F(CorpusCommandTest, NeverAdvisesToSkipNearlyAll) {
  for (const char* place : {"train/low/", "train/high/", "test/low/"})
    Clips(place, 10, /*damaged=*/true);
  EXPECT_THAT(Refusal("classify --data in"),
              AllOf(HasSubstr("0.wav"), Not(HasSubstr("--skip-bad"))));
  for (const char* place : {"train/low/", "train/high/", "test/low/"})
    Clips(place, 1);
  EXPECT_THAT(
      Refusal("classify --data in"),
      AllOf(HasSubstr("27 bad records"), HasSubstr("most of the corpus"),
            Not(HasSubstr("--skip-bad"))));
}

TEST_F(CorpusCommandTest, RemediesAreForAUserOfTheCommand) {
  WriteTagged(folder_, "in", /*one_hot=*/false);
  const std::string array = folder_.Read("in/features/4.npy");
  folder_.Write("in/features/4.npy",
                ZipBytes({{"x.npy", array}, {"y.npy", array}}, false));
  folder_.Write("in/features/5.npy", std::string(200, 'x'));
  folder_.WriteNpy("in/features/6.npy", {6, 5}, std::vector<float>(30));
  EXPECT_THAT(Refusal("tagger --data in"),
              AllOf(HasSubstr("a file of its own"), HasSubstr("numpy.save"),
                    HasSubstr("expected the shape"), HasSubstr("with --test")));
  EXPECT_THAT(Shapeline("decode in/features/4.npy o.npy").err,
              HasSubstr("--member"));
  EXPECT_EQ(Shapeline("decode in/features/4.npy o.npy --member x").status, 0);

  WriteUtterances(folder_, "said");
  folder_.Write("said/list.csv",
                "audio,text\nwavs/1.wav,a\nwavs/1.wav,b; set `this`\n");
  EXPECT_THAT(Refusal("tts --data said"), HasSubstr("just one row"));
  folder_.Write("said/list.csv", "audio,text\nwavs/1.wav,\"a\nwavs/2.wav,b\n");
  EXPECT_THAT(Refusal("tts --data said"), HasSubstr("close it\n"));

  WritePicture(folder_, "one/1.png", 40, 40);
  EXPECT_THAT(Refusal("autoencode --data one/1.png"), HasSubstr("--test"));
  EXPECT_EQ(Shapeline("explain autoencode --data one/1.png --test one").status,
            0);
  EXPECT_THAT(Refusal("autoencode --data one --test one --memory-limit 1KiB"),
              HasSubstr("--memory-limit"));
}

TEST_F(CorpusCommandTest, FlagsThatCannotApplyAreBadUsage) {
  const std::pair<const char*, const char*> cases[] = {
      {"classify --layout files", "folders, names, manifest"},
      {"autoencode --layout files", "no such option"},
      {"tts --label-column x", "no such option"},
      {"classify --label-pattern x", "one group"},
      {"classify --label-pattern '(x)' --manifest m.csv", "excludes"},
      {"classify --layout folders --manifest m.csv", "layout manifest"},
      {"classify --split half", "tenth"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome run =
        Shapeline(absl::StrCat("explain --data in ", arguments));
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
}

TEST_F(CorpusCommandTest, NamesAndLabelsStayText) {
  Clips("red\x1b[31m\t\xc2\x9b/", 1);
  Clips("two\nlines/caf\xe9", 1);
  Clips("two\nlines/\x1b]0;cut", 1, /*damaged=*/true);
  const std::string job = "classify --data in --test in --skip-bad 1 ";
  const Outcome trained = Shapeline("train " + job + "--steps 1 --out run");
  ASSERT_EQ(trained.status, 0) << trained.err;
  const Outcome explained = Shapeline("explain " + job + "--html page.html");
  const Outcome predicted =
      Shapeline("predict classify --from run in/*/0.wav in/*/caf*");
  EXPECT_THAT(predicted.out,
              ::testing::MatchesRegex("(in/[^\t\n]+\t[^\t\n]+\n){2}"));
  EXPECT_THAT(predicted.out, HasSubstr("in/red\\x1b[31m\\t\\u009b/0.wav\t"));
  EXPECT_THAT(explained.out, HasSubstr("caf\\xe90.wav"));
  for (const std::string& text :
       {trained.out, explained.out, predicted.out,
        Refusal("classify --data in"), Shapeline("scan in").out,
        folder_.Read("page.html"), folder_.Read("run/report.html")}) {
    EXPECT_THAT(text,
                AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xc2\x9b"))));
    EXPECT_NO_THROW((void)Json(text).dump());  // It takes only valid UTF-8.
  }
}

TEST_F(CorpusCommandTest, ScanTakesThreads) {
  Clips("", 3);
  const Outcome one = Shapeline("scan in --threads 1");
  EXPECT_EQ(one.status, 0) << one.err;
  EXPECT_EQ(one.out, Shapeline("scan in --threads 3").out);
}

// A run resumes only if its loader has the fingerprints that it began with.
// These are of the layouts that version 1 read.
TEST_F(CorpusCommandTest, EarlierLayoutsKeepTheirFingerprints) {
  for (const char* place :
       {"folders/cat/", "folders/dog/deep/", "names/cat_", "names/dog_"})
    Clips(place, 3);
  WriteTagged(folder_, "in/tagged", /*one_hot=*/false);
  WriteTakes(folder_, "in/takes");
  WritePictures(folder_, "in/pictures/train");
  for (const char* name : {"1", "2"}) {
    WritePicture(folder_, absl::StrCat("in/pairs/HR/", name, ".png"), 24, 24);
    WritePicture(folder_, absl::StrCat("in/pairs/lr/", name, "x3.png"), 8, 8);
  }
  WriteLines(folder_, "in/lines");
  WriteTexts(folder_, "in/texts");
  WriteUtterances(folder_, "in/said");
  const std::pair<const char*, const char*> runs[] = {
      {"classify --data in/folders",
       "graph=0ac81887b73c88d3 data=cfee3ef322d2b20b"},
      {"classify --data in/names --test in/folders",
       "graph=8fb34ab69f61882c data=a8727dda2e81f7b9"},
      {"tagger --data in/tagged",
       "graph=ee9d92fd1ed2b643 data=a967450ecb94df77"},
      {"enhance --data in/takes",
       "graph=2e67f9fcadf351e4 data=abf3a21ccba1e3f6"},
      {"autoencode --data in/pictures",
       "graph=217f509f25a145cf data=5563a54eb543f745"},
      {"upscale --data in/pictures",
       "graph=b2c6e4b5dc023a93 data=18fe374b8c7fae03"},
      {"upscale --data in/pairs",
       "graph=999cd7ec558bb36a data=5cb145a56f2187e4"},
      {"ocr --data in/lines", "graph=f4bf0e848c27ac26 data=e0fd33c7f4f0a420"},
      {"charlm --data in/texts",
       "graph=088736f9c8ee54ae data=b6960f2499a48616"},
      {"tts --data in/said", "graph=5e05905310bf298f data=7c1d373cfcbfc9b3"}};
  for (const auto& [job, fingerprints] : runs) {
    std::filesystem::remove_all(folder_ / "run");
    const Outcome run =
        Shapeline(absl::StrCat("train ", job, " --steps 1 --out run"));
    ASSERT_EQ(run.status, 0) << run.err;
    const std::string saved = folder_.Read("run/checkpoint.safetensors");
    EXPECT_EQ(saved.substr(saved.find("graph="), 44), fingerprints) << job;
  }
}

}  // namespace
}  // namespace shapeline::testing
