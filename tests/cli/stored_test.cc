// Scripts that were written for a release must work with every later one. Each
// line of its command.txt must still hold, and there may be more:
//
//   flag train --steps value             or: none, if it takes no value
//   key predict/classify .predictions[].text string
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "tests/cli/command_fixture.h"
#include "tests/io/sample_files.h"
#include "tests/recipes/corpora.h"
#include "tests/stored/versions.h"

namespace shapeline::testing {
namespace {

class StoredCommandFixture : public CommandFixture {
 protected:
  // Today's lines for command.txt.
  std::set<std::string> Interface() {
    AddFlags();
    AddRecipeKeys();
    AddFileKeys();
    AddValidationKeys();
    Json doctor = Shapeline("doctor --device cuda:0 --json").LastLine();
    doctor.at("facts").clear();  // They differ from machine to machine.
    AddKeys("doctor", doctor);
    AddRun("failure", "train classify --data nowhere", 1);
    return lines_;
  }

  // A run of the smallest recipe. Stored runs need these very pictures.
  Outcome TrainAutoencoder(const std::string& out, int steps,
                           const std::string& flags = "") const {
    for (int i = 0; i < 3; ++i) {
      std::vector<uint8_t> pixels(size_t{70} * 80 * 3);
      for (size_t j = 0; j < pixels.size(); ++j) pixels[j] = j * j / 7 + i;
      folder_.WritePng("pictures/" + std::to_string(i) + ".png", {70, 80, 3},
                       pixels);
    }
    return Shapeline(
        "train autoencode --data pictures --test pictures --device cpu --seed "
        "3 "
        "--json --out " +
        out + " --steps " + std::to_string(steps) + flags);
  }

  // `run` has taken three steps.
  void ExpectResumes(const std::string& run) const {
    SCOPED_TRACE(run);
    for (const char* old : {"resumed", "today"}) {
      std::filesystem::remove_all(folder_ / old);
    }
    ASSERT_EQ(TrainAutoencoder("today", 3).status, 0);
    const double loss =
        TrainAutoencoder("today", 6).LastLine().at("train_loss");

    std::filesystem::copy(run, folder_ / "resumed");
    EXPECT_EQ(
        Shapeline("predict autoencode --from resumed pictures/0.png").status,
        0);
    const std::string earlier = folder_.Read("resumed/metrics.jsonl");
    const Outcome resumed = TrainAutoencoder("resumed", 6);
    ASSERT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_THAT(resumed.err, HasSubstr("Resumed after step 3"));
    // Processors round differently.
    EXPECT_NEAR(resumed.LastLine().at("train_loss"), loss, 1e-3 * loss);
    EXPECT_THAT(folder_.Read("resumed/metrics.jsonl"),
                ::testing::StartsWith(earlier));
    EXPECT_EQ(StoredLines(folder_ / "resumed/metrics.jsonl").size(), 8);
  }

  // `run` has taken three steps, and validated before, between and after them.
  void ExpectResumesValidating(const std::string& run) const {
    SCOPED_TRACE(run);
    std::filesystem::remove_all(folder_ / "resumed");
    std::filesystem::copy(run, folder_ / "resumed");
    const std::string earlier = folder_.Read("resumed/metrics.jsonl");
    EXPECT_THAT(earlier, HasSubstr("\"validation\""));
    const Outcome resumed = TrainAutoencoder("resumed", 6, kValidationFlags);
    ASSERT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_THAT(resumed.err, HasSubstr("Resumed after step 3"));
    EXPECT_THAT(folder_.Read("resumed/metrics.jsonl"),
                ::testing::StartsWith(earlier));
  }

  // Moves a new run to `to`, unless there is one.
  void StoreRun(const std::filesystem::path& to,
                const std::string& flags = "") const {
    if (std::filesystem::exists(to)) return;
    ASSERT_EQ(TrainAutoencoder("new", 3, flags).status, 0);
    std::filesystem::remove(folder_ / "new/report.html");  // Nothing reads it.
    std::filesystem::remove(folder_ / "new/.lock");
    std::filesystem::copy(folder_ / "new", to);
    std::filesystem::remove_all(folder_ / "new");
  }

  static constexpr char kValidationFlags[] = " --validate-every 2 --patience 9";

 private:
  void AddFlags() {
    const std::string help = Shapeline("--help").out;
    AddFlagsOf("shapeline", help);
    std::istringstream listed(help.substr(help.find("Subcommands:")));
    for (std::string line; std::getline(listed, line);) {
      if (!line.starts_with("  ") || line[2] == ' ') continue;
      const std::string name = line.substr(2, line.find(' ', 2) - 2);
      lines_.insert("subcommand " + name);
      AddFlagsOf(name, Shapeline(name + " --help").out);
    }
  }

  // Help has lines such as "  -h,--help   Print" and "  --seed UINT   For".
  void AddFlagsOf(const std::string& command, const std::string& help) {
    std::istringstream text(help);
    for (std::string line; std::getline(text, line);) {
      if (!line.starts_with("  -")) continue;
      const size_t end = std::min(line.find(' ', 2), line.size());
      const bool value = end + 1 < line.size() && line[end + 1] != ' ' &&
                         line.compare(end + 1, 6, "Needs:") != 0 &&
                         line.compare(end + 1, 9, "Excludes:") != 0;
      std::istringstream names(line.substr(2, end - 2));
      for (std::string name; std::getline(names, name, ',');) {
        lines_.insert(absl::StrCat("flag ", command, " ", name,
                                   value ? " value" : " none"));
      }
    }
  }

  void AddKeys(const std::string& output, const Json& json,
               const std::string& path = "") {
    if (!path.empty()) {
      lines_.insert(
          absl::StrCat("key ", output, " ", path, " ", json.type_name()));
    }
    if (!json.is_structured()) return;
    for (const auto& [key, value] : json.items()) {
      AddKeys(output, value,
              json.is_array() ? path + "[]" : absl::StrCat(path, ".", key));
    }
  }

  void AddRun(const std::string& output, const std::string& arguments,
              int status = 0) {
    const Outcome outcome = Shapeline(arguments + " --json");
    ASSERT_EQ(outcome.status, status) << arguments << '\n' << outcome.err;
    AddKeys(output, outcome.LastLine());
  }

  // These runs and the next function's also give each flag a real value.
  void AddRecipeKeys() {
    folder_.WriteWav("classify/low_1.wav", Tone(300, 900));
    folder_.WriteWav("classify/high_1.wav", Tone(3000, 900));
    WriteTagged(folder_, "tagger", /*one_hot=*/true);
    WriteTakes(folder_, "enhance");
    WritePictures(folder_, "autoencode");
    WritePictures(folder_, "upscale");
    WriteLines(folder_, "ocr");
    WriteTexts(folder_, "charlm");
    WriteUtterances(folder_, "tts");
    folder_.WriteWav("transcribe/1.wav", Tone(300, 2400));
    folder_.Write("transcribe/1.txt", "a b");
    const std::string common = " --seed 1 --threads 2 --device cpu --tf32 ";
    const std::string recipes[][3] = {
        {"classify", "--skip-bad 1 --memory-limit 1GiB", "classify/low_1.wav"},
        {"tagger", "", "tagger/features/4.npy --out tags"},
        {"enhance", "", "enhance/far/500.wav enhance/near/500.wav"},
        {"autoencode", "", "autoencode/small.png"},
        {"upscale", "--scale 2", "upscale/small.png"},
        {"ocr", "--groups 4", "ocr/one.png"},
        {"charlm", "", "abc --length 2 --temperature 0.5"},
        {"tts", "", "low --length 2"},
        {"transcribe", "--normalize-text", "transcribe/1.wav"}};
    for (const auto& [name, options, inputs] : recipes) {
      const std::string job = absl::StrCat(name, common, "--data ", name,
                                           " --test ", name, " ", options);
      AddRun("explain", absl::StrCat("explain ", job, " --html page.html"));
      AddRun("train/" + name,
             absl::StrCat("train ", job, " --steps 1 --epochs 1 --minutes 9.5",
                          " --save-every 1 --out runs/", name));
      AddRun("predict/" + name,
             absl::StrCat("predict ", name, common, "--from runs/", name, " ",
                          inputs));
      for (const std::string& line : StoredLines(
               folder_ / absl::StrCat("runs/", name, "/metrics.jsonl"))) {
        const Json json = Json::parse(line);
        AddKeys(json.contains("metrics") ? "metrics.jsonl/evaluation/" + name
                                         : "metrics.jsonl/step",
                json);
      }
    }
  }

  void AddValidationKeys() {
    AddRun("train/validated",
           "train autoencode --data autoencode --test autoencode --validation "
           "autoencode --steps 1 --maximize psnr --patience 2 --init-from "
           "runs/autoencode --out runs/validated");
    for (const std::string& line :
         StoredLines(folder_ / "runs/validated/metrics.jsonl")) {
      const Json json = Json::parse(line);
      if (json.contains("validation"))
        AddKeys("metrics.jsonl/validation", json);
    }
  }

  void AddFileKeys() {
    folder_.WriteWav("files/a.wav", Tone(300, 900), {.channels = 2});
    WritePicture(folder_, "files/colour.png", 4, 5, 4);
    WritePicture(folder_, "files/grey.png", 4, 5, 1);
    folder_.WriteNpy("files/a.npy", {2}, std::vector{1.0F, 2.0F});
    folder_.Write("files/a.txt", "one\ntwo\n");
    folder_.Write("files/a.bin", std::string(9, '\0'));
    folder_.Write("files/bad.wav", folder_.Read("files/a.wav").substr(0, 30));
    folder_.Write("a.npz",
                  ZipBytes({{"x.npy", folder_.Read("files/a.npy")}}, false));
    AddRun("scan", "scan files --deep", 1);
    AddRun("decode/audio", "decode files/a.wav o.npy --rate 8000 --channels 1");
    for (const std::string alpha : {"drop", "white", "black"}) {
      AddRun("decode/image",
             "decode files/colour.png o.npy --channels 3 --alpha " + alpha);
    }
    AddRun("decode/image", "decode files/grey.png o.npy --indices");
    AddRun("decode/array", "decode a.npz o.npy --member x");
    folder_.Write("a.tar", TarBytes({{"0.txt", "one"}}));
    AddRun("index", "index a.tar --out sidecars --text-bytes 9 --threads 1");
  }

  std::set<std::string> lines_;
};

using Store = StoredCommandFixture;
using Stored = StoredCommandFixture;

// It writes no file that is there already.
TEST_F(Store, Command) {
  const std::filesystem::path to = StoreIn(folder_);
  StoreRun(to / "run");
  ExpectResumes(to / "run");
  StoreRun(to / "validated_run", kValidationFlags);
  ExpectResumesValidating(to / "validated_run");
  if (to == folder_.path() || std::filesystem::exists(to / "command.txt"))
    return;
  const std::set<std::string> lines = Interface();
  ASSERT_FALSE(HasFailure());
  std::ofstream file(to / "command.txt");
  for (const std::string& line : lines) file << line << '\n';
}

TEST_F(Stored, CommandKeepsItsFlagsAndKeys) {
  const std::set<std::string> today = Interface();
  for (const std::string& path : StoredPaths("command.txt")) {
    for (const std::string& line : StoredLines(path)) {
      EXPECT_TRUE(today.contains(line)) << path << " has: " << line;
    }
  }
}

TEST_F(Stored, CommandResumesARun) {
  for (const std::string& run : StoredPaths("run")) ExpectResumes(run);
  for (const std::string& run : StoredPaths("validated_run"))
    ExpectResumesValidating(run);
}

}  // namespace
}  // namespace shapeline::testing
