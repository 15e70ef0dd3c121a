// The corpora of speech recognition, and their transcripts.
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "shapeline/recipes/recipe.h"
#include "shapeline/recipes/transcripts.h"
#include "shapeline/train/error_rates.h"
#include "tests/data_test_util.h"
#include "tests/sentencepiece_bytes.h"

namespace shapeline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

class TranscribeTest : public ::testing::Test {
 protected:
  // A recording that gives this many frames.
  std::string Record(const std::string& name, int frames) const {
    return folder_.WriteWav(name, Tone(440, 160 * frames));
  }

  absl::StatusOr<recipes::Data> Make(const std::string& data = "in",
                                     const std::string& test = "") const {
    recipes::DataOptions options = options_;
    options.data = folder_ / data;
    if (!test.empty()) options.test = folder_ / test;
    return recipes::Transcribe().make_data(options);
  }

  // Each record as its text, and then its frames unless those are random.
  static Strings Heard(const Dataset& batches, int64_t skip_bad = 0) {
    Loader loader = Unwrap(batches.Open({.skip_bad = skip_bad}));
    const std::optional<Vocabulary> tokens =
        Unwrap(loader.spec().Find("text")).vocabulary;
    const bool random = Unwrap(loader.spec().Find("fbank")).random;
    Strings records;
    for (const absl::StatusOr<Batch>& loaded : loader.NextEpoch()) {
      const Batch batch = Unwrap(loaded);
      const auto ids = batch.tensor("text")->As<int32_t, kAny, kAny>();
      for (int64_t row = 0; tokens && row < batch.rows(); ++row) {
        const auto length = static_cast<size_t>(batch.lengths("text")[row]);
        records.push_back(
            nn::DecodeWords(*tokens, {ids.row(row).data(), length}));
        if (!random)
          absl::StrAppend(&records.back(), ":", batch.lengths("fbank")[row]);
      }
    }
    return records;
  }

  // Every layout's test has these three utterances.
  void ExpectTheUsual(const std::string& layout, const std::string& data = "in",
                      const std::string& test = "") const {
    const recipes::Data made = Unwrap(Make(data, test));
    EXPECT_EQ(made.understanding.train.layout, layout);
    EXPECT_THAT(Heard(made.train), UnorderedElementsAre("go on", "no"));
    EXPECT_THAT(Heard(made.test), ElementsAre("no go:30"));
  }

  // In in/data/, with `before` and `after` around each path below in/.
  void WriteKaldi(const std::string& before, const std::string& after = "") {
    const auto entry = [&](const std::string& id, int frames) {
      Record("in/audio/" + id + ".wav", frames);
      return absl::StrCat(id, ".x ", before, "audio/", id, ".wav", after, "\n");
    };
    folder_.Write("in/data/train/wav.scp", entry("a", 20) + entry("b", 25));
    folder_.Write("in/data/train/text", "b.x no\r\na.x\tgo  on\r\n");
    folder_.Write("in/data/test/wav.scp", entry("c", 30));
    folder_.Write("in/data/test/text", "c.x no go\n");
  }

  const TempFolder folder_;
  recipes::DataOptions options_;
};

TEST_F(TranscribeTest, LibriSpeech) {
  Record("in/train-clean-100/19/198/19-198-0000.flac", 20);
  folder_.Write("in/train-clean-100/19/198/19-198.trans.txt",
                "19-198-0000 GO ON\n");
  Record("in/train-clean-100/26/495/26-495-0000.flac", 25);
  folder_.Write("in/train-clean-100/26/495/26-495.trans.txt",
                "26-495-0000 NO\n");
  Record("in/test-clean/61/70/61-70-0000.flac", 30);
  folder_.Write("in/test-clean/61/70/61-70.trans.txt", "61-70-0000 NO GO\n");
  folder_.Write("in/SPEAKERS.TXT", ";ID |SEX| SUBSET\n19 | F | train\n");
  EXPECT_THAT(Heard(Unwrap(Make()).test), ElementsAre("NO GO:30"));
  options_.normalize_text = true;
  ExpectTheUsual("manifest");
}

TEST_F(TranscribeTest, CommonVoice) {
  const std::string header = "client_id\tpath\tsentence_id\tsentence\tage\n";
  const std::string train =
      "x\tcv_1.mp3\t7\t\"Go on!\"\t\nx\tcv_2.mp3\t8\tNo.\t\n";
  const std::string test = "y\tcv_3.mp3\t9\tNo, go?\tteens\n";
  for (int i = 1; i <= 3; ++i)
    Record(absl::StrCat("in/clips/cv_", i, ".mp3"), 15 + 5 * i);
  folder_.Write("in/train.tsv", header + train);
  folder_.Write("in/test.tsv", header + test);
  folder_.Write("in/validated.tsv", header + train + test);
  options_.normalize_text = true;
  ExpectTheUsual("manifest");
}

TEST_F(TranscribeTest, NemoWithWholeFilesOrSegments) {
  const auto row = [](const std::string& path, const std::string& more,
                      const std::string& text) {
    return absl::StrFormat(
        "{\"audio_filepath\": \"%s\", %s, \"text\": \"%s\"}\n", path, more,
        text);
  };
  folder_.Write("in/train.json",
                row(Record("in/a.wav", 20), R"("duration": 0.2)", "go on") +
                    row("b.wav", R"("duration": 0.25)", "no"));
  Record("in/b.wav", 25);
  folder_.Write("in/test.json",
                row(Record("far/c.wav", 30), R"("duration": 0.3)", "no go"));
  ExpectTheUsual("manifest");

  const std::string path = Record("far/long.wav", 100);
  folder_.Write("in/train.json",
                row(path, R"("duration": 0.2)", "go on") +
                    row(path, R"("offset": 0.2, "duration": 0.25)", "no"));
  folder_.Write(
      "in/test.json",
      row("../far/long.wav", R"("offset": 0.7, "duration": 0.3)", "no go"));
  ExpectTheUsual("manifest");
  ExpectTheUsual("manifest", "in/train.json", "in/test.json");

  folder_.Write("one/all.csv",
                "audio,offset,duration,text,split\nlong.wav,0,0.2,go on,train\n"
                "long.wav,0.7,0.3,no go,test\nlong.wav,0.2,0.25,no,train\n");
  Record("one/long.wav", 100);
  ExpectTheUsual("manifest", "one");

  folder_.Write("in/train.json", row(path, R"("offset": 0.2)", "no"));
  EXPECT_THAT(Make(), FailsWith("train.json", "offset of 0.2", "\"duration\""));
}

TEST_F(TranscribeTest, TarShardsWithTextOrJson) {
  const auto audio = [&](int frames) {
    Record("clip.wav", frames);
    return folder_.Read("clip.wav");
  };
  for (const bool json : {false, true}) {
    const auto shard = [&](const std::string& name, const std::string& key,
                           int frames, const std::string& text) {
      folder_.Write(
          (json ? "json/" : "in/") + name,
          TarBytes({{key + ".flac", audio(frames)},
                    {key + (json ? ".json" : ".txt"),
                     json ? R"({"text": ")" + text + "\"}" : text + '\n'}}));
    };
    shard("train-000.tar", "a", 20, "go on");
    shard("train-001.tar", "b", 25, "no");
    shard("test-000.tar", "c", 30, "no go");
  }
  ExpectTheUsual("pairs");
  ExpectTheUsual("pairs", "in/train-{000..001}.tar", "in/test-000.tar");
  ExpectTheUsual("manifest", "json");
}

TEST_F(TranscribeTest, KaldiFoldersWithEachKindOfPath) {
  for (const auto& [before, after] :
       std::vector<std::pair<std::string, std::string>>{
           {"", ""},
           {"../../", ""},
           {folder_ / "in/", ""},
           {"flac -c -d -s ", " |"},
           {"/opt/kaldi/sph2pipe -f wav ./", "|"}}) {
    SCOPED_TRACE(before);
    WriteKaldi(before, after);
    ExpectTheUsual("kaldi");
    ExpectTheUsual("kaldi", "in/data");
    ExpectTheUsual("kaldi", "in/data", "in/data/test");
    ExpectTheUsual("kaldi", "in/data/train/wav.scp", "in/data/test");
  }
  WriteKaldi("/export/of/another/machine/");
  ExpectTheUsual("kaldi");
  EXPECT_THAT(Make("in/data"),
              FailsWith("wav.scp", "machine/audio/a.wav", "--data"));
}

TEST_F(TranscribeTest, KaldiSegments) {
  WriteKaldi("");
  Record("in/audio/long.wav", 100);
  folder_.Write("in/data/test/wav.scp", "long audio/long.wav\n");
  folder_.Write("in/data/test/segments",
                "1 long 0.1 0.4\n2 long 0.6 -1\n3 long 0.8 1.2\n");
  folder_.Write("in/data/test/text", "1 go\n2 no\n3\n");
  folder_.Write("in/data/test_more/wav.scp", "c audio/c.wav\n");
  folder_.Write("in/data/test_more/text", "c on\n");
  EXPECT_THAT(Heard(Unwrap(Make()).test),
              UnorderedElementsAre("go:30", "no:40", ":20", "on:30"));
  EXPECT_THAT(Heard(Unwrap(Make("in/data/test", "in/data/train")).train),
              UnorderedElementsAre("go", "no", ""));
}

TEST_F(TranscribeTest, KaldiSubsetsAreNotReadTwice) {
  WriteKaldi("");
  const auto copy = [&](const std::string& to) {
    folder_.Write(to + "/wav.scp", "a.x audio/a.wav\n");
    folder_.Write(to + "/text", "a.x go on\n");
  };
  copy("in/data/train/split2/1");
  ExpectTheUsual("kaldi");
  copy("in/data/train_short");
  EXPECT_THAT(Make(), FailsWith("\"a.x\"", "--data", "train_short"));
}

TEST_F(TranscribeTest, KaldisFaultsAreBadRecordsAndNoCommandRuns) {
  WriteKaldi("");
  const std::string command = "touch " + folder_ / "ran" + " |";
  folder_.Write("in/data/test/wav.scp",
                absl::StrCat("c audio/c.wav\nd ", command,
                             "\ne audio/gone.wav\nf audio/a.wav\n"
                             "h sph2pipe -f wav -c 2 audio/a.wav |\n"));
  folder_.Write("in/data/test/text", "c no go\nd no\ne no\ng no\nh no\n");
  const Dataset test = Unwrap(Make()).test;
  EXPECT_THAT(test.Open(), FailsWith("5 bad records", "touch", "is a command",
                                     "gone.wav", "\"f\"", "\"g\"", "-c 2"));
  EXPECT_THAT(Heard(test, 5), ElementsAre("no go:30"));

  folder_.Write("in/data/train/wav.scp", "a.x " + command);
  EXPECT_THAT(Make(), FailsWith("train/wav.scp", "is a command"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "ran"));
  std::filesystem::remove(folder_ / "in/data/train/text");
  EXPECT_THAT(Make(), FailsWith("train/wav.scp", "no file \"text\""));
}

TEST_F(TranscribeTest, OnlyTheTrainingPartIsAugmented) {
  WriteKaldi("");
  const recipes::Data made = Unwrap(Make());
  for (const char* op : {"RandomSpeed", "SpecAugment"}) {
    EXPECT_THAT(made.train.Explain(), HasSubstr(op));
    EXPECT_THAT(made.test.Explain(), ::testing::Not(HasSubstr(op)));
  }
}

TEST_F(TranscribeTest, ASentencePieceModelGivesTheClasses) {
  WriteKaldi("");
  options_.tokenizer = folder_.Write(
      "x.model", SentencePieceBytes({"▁go", "▁", "on", "▁no", "▁never"}));
  ExpectTheUsual("kaldi");
  EXPECT_EQ(Unwrap(Unwrap(Make()).train.spec().Find("text")).range,
            (ValueRange{0, 6}));

  folder_.Write("in/data/train/text", "a.x go on\nb.x NO\n");
  EXPECT_THAT(Unwrap(Make()).understanding.warnings,
              ElementsAre(::testing::AllOf(HasSubstr("1 of 2 training texts"),
                                           HasSubstr("\"NO\""),
                                           HasSubstr("--normalize-text"))));
  options_.tokenizer = folder_.Write("x.json", "{}");
  EXPECT_THAT(Make(), FailsWith("x.json", "SentencePiece"));
}

TEST(CleanTranscript, KeepsCaseAndPunctuationUnlessItNormalizes) {
  const std::string text = " “Don’t,\u00A0E\u0301VA—'go'!”\r\n今日は。 5$ ";
  EXPECT_EQ(recipes::CleanTranscript(text, false),
            "“Don’t, \u00C9VA—'go'!” 今日は。 5$");
  EXPECT_EQ(recipes::CleanTranscript(text, true),
            "don't \u00E9va go 今日は 5$");
}

}  // namespace
}  // namespace shapeline::testing
