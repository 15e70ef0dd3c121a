// `explain --html`, and the report and metrics of `train --out`.
#include <filesystem>
#include <sstream>

#include "tests/cli/command_fixture.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

class PagesTest : public CommandFixture {
 protected:
  std::string Page(const std::string& recipe, const std::string& options = "") {
    const Outcome run =
        Shapeline("explain " + recipe +
                  " --data in --test in --html page.html " + options);
    EXPECT_EQ(run.status, 0) << run.err;
    return folder_.Read("page.html");
  }

  Outcome TrainTagger(int steps) {
    if (!std::filesystem::exists(folder_ / "in")) {
      WriteTagged(folder_, "in", /*one_hot=*/false);
    }
    return Shapeline("train tagger --data in --json --out run --steps " +
                     std::to_string(steps));
  }

  // The step of each line, negated for an evaluation.
  std::vector<int> LoggedSteps() const {
    std::vector<int> steps;
    std::istringstream lines(folder_.Read("run/metrics.jsonl"));
    for (std::string text; std::getline(lines, text);) {
      const Json line = Json::parse(text);
      EXPECT_EQ(line["version"], 1);
      steps.push_back(line["step"].get<int>() *
                      (line.contains("metrics") ? -1 : 1));
    }
    return steps;
  }
};

TEST_F(PagesTest, ShowsASampleAndKeepsNamesAsText) {
  folder_.WriteWav("in/<b>low/\"><img src=x>.wav", Tone(300, 900));
  folder_.WriteWav("in/a&amp;b/2.wav", Tone(3000, 2900));
  folder_.Write("in/<b>low/<script>.wav", "damaged");
  const std::string page = Page("classify", "--skip-bad 2");
  EXPECT_THAT(
      page, AllOf(HasSubstr("<pre>&lt;b&gt;low</pre>"),
                  HasSubstr("<pre>a&amp;amp;b</pre>"),
                  HasSubstr("&quot;&gt;&lt;img src=x&gt;"),
                  ::testing::ContainsRegex("<li>skipped: [^<]*&lt;script&gt;"),
                  Not(HasSubstr("<b>")), Not(HasSubstr("<script")),
                  Not(HasSubstr("<img src=x"))));
  EXPECT_THAT(page, AllOf(HasSubstr("src=\"data:image/png;base64,iVBOR"),
                          HasSubstr("src=\"data:audio/wav;base64,UklGR"),
                          HasSubstr("mel: frames from 6 to 19"),
                          HasSubstr("(bottleneck)"), HasSubstr("gru0: f32["),
                          Not(HasSubstr("http://")), Not(HasSubstr("https:"))));
}

TEST_F(PagesTest, ShowsEachKindOfField) {
  const auto afresh = [&] { std::filesystem::remove_all(folder_ / "in"); };
  WritePictures(folder_, "in");
  EXPECT_THAT(
      Page("upscale", "--scale 2"),
      ::testing::ContainsRegex("<img[^>]*><figcaption>[^<]*</figcaption>"
                               "</figure><figure><img"));
  afresh();
  WriteLines(folder_, "in");
  EXPECT_THAT(Page("ocr"), HasSubstr("<pre>bé</pre>"));
  afresh();
  WriteTakes(folder_, "in");
  EXPECT_THAT(Page("enhance"), HasSubstr("</audio><figcaption>near: f32["));
  afresh();
  WriteTagged(folder_, "in", /*one_hot=*/false);
  EXPECT_THAT(Page("tagger"), HasSubstr("<pre>0 1 2 "));
  afresh();
  WriteTexts(folder_, "in");
  EXPECT_THAT(Page("charlm"), HasSubstr("abcabc"));
}

TEST_F(PagesTest, NamesAPageThatCannotBeWritten) {
  WriteTexts(folder_, "in");
  const Outcome run = Shapeline("explain charlm --data in --html no/page.html");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("cannot write \"no/page.html\""));
}

TEST_F(PagesTest, ARunLeavesItsMetricsAndALossCurve) {
  const Json result = TrainTagger(3).LastLine();
  EXPECT_THAT(LoggedSteps(), ::testing::ElementsAre(1, 2, 3, -3));
  EXPECT_THAT(folder_.Read("run/metrics.jsonl"),
              AllOf(HasSubstr("\"train_loss\":" + result["train_loss"].dump()),
                    HasSubstr("\"metrics\":" + result["metrics"].dump())));
  EXPECT_THAT(folder_.Read("run/report.html"),
              AllOf(HasSubstr("Held-out accuracy"),
                    ::testing::ContainsRegex(
                        "class=\"curve\" points=\"([0-9.,]+ ){3}\"")));
}

TEST_F(PagesTest, AResumedRunLogsEachStepOnce) {
  ASSERT_EQ(TrainTagger(2).status, 0);
  ASSERT_EQ(TrainTagger(2).status, 0);
  EXPECT_THAT(LoggedSteps(), ::testing::ElementsAre(1, 2, -2));

  // As if it had been killed in the line of step 4, with no later checkpoint.
  folder_.Write("run/metrics.jsonl",
                folder_.Read("run/metrics.jsonl") +
                    R"({"version":1,"step":3,"train_loss":9,"step_loss":9})"
                    "\n{\"version\":1,\"st");
  ASSERT_EQ(TrainTagger(4).status, 0);
  EXPECT_THAT(LoggedSteps(), ::testing::ElementsAre(1, 2, -2, 3, 4, -4));
  EXPECT_THAT(folder_.Read("run/report.html"),
              ::testing::ContainsRegex("points=\"([0-9.,]+ ){4}\""));
}

TEST_F(PagesTest, OtherMetricsAreNeverOverwritten) {
  for (const std::string other :
       {"{\"version\":2,\"step\":1}\n", "{\"mine\":1}\n", "{my notes",
        "{\"version\":1,\"step\":1}\r{}"}) {
    folder_.Write("run/metrics.jsonl", other);
    const Outcome run = TrainTagger(1);
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("line 1 of \"run/metrics.jsonl\""));
    EXPECT_EQ(folder_.Read("run/metrics.jsonl"), other);
  }
}

}  // namespace
}  // namespace shapeline::testing
