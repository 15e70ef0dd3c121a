// What recipes make of corpora as they were downloaded.
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "shapeline/recipes/layouts/splits.h"
#include "shapeline/recipes/recipe.h"
#include "tests/data_test_util.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

using recipes::CorpusOptions;
using recipes::Understanding;
using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

constexpr char kComposed[] = "caf\u00e9";
constexpr char kDecomposed[] = "cafe\u0301";

class LayoutsTest : public ::testing::Test {
 protected:
  // Below in/, each of the kind that its extension says. An image whose path
  // holds "LR" is half as large.
  void Put(const Strings& names) const {
    for (const std::string& name : names) {
      const std::string path = "in/" + name;
      if (name.ends_with(".png")) {
        const int size = name.find("LR") == std::string::npos ? 24 : 12;
        WritePicture(folder_, path, size, 2 * size);
      } else if (name.ends_with(".txt") || name.ends_with(".md")) {
        folder_.Write(path, "text of " + name + '\n');
      } else if (name.ends_with(".npy")) {
        folder_.WriteNpy(path, {1, 2}, std::vector<float>{0, 1});
      } else {
        folder_.WriteWav(path, Tone(440, 800));
      }
    }
  }

  void List(const std::string& name, const std::string& text) const {
    folder_.Write("in/" + name, text);
  }
  void Clear() const { std::filesystem::remove_all(folder_ / "in"); }

  absl::StatusOr<recipes::Data> Make(const recipes::Recipe& recipe,
                                     const CorpusOptions& corpus = {},
                                     const std::string& data = "in",
                                     const std::string& test = "") const {
    return recipe.make_data({.data = folder_ / data,
                             .test = test.empty() ? "" : folder_ / test,
                             .corpus = corpus});
  }

  // It also loads all records, and holds the counts to them.
  Understanding Read(const recipes::Recipe& recipe,
                     const CorpusOptions& corpus = {},
                     const std::string& data = "in",
                     const std::string& test = "") const {
    const recipes::Data made = Unwrap(Make(recipe, corpus, data, test));
    const int64_t repeats =
        recipe.name == "upscale" || recipe.name == "autoencode" ? 16 : 1;
    if (recipe.name != "charlm") {
      EXPECT_EQ(std::ssize(ReadKeys(made.train)),
                repeats * made.understanding.train.records);
      EXPECT_EQ(std::ssize(ReadKeys(made.test)),
                made.understanding.test.records);
    }
    return made.understanding;
  }

  // As "cat 2+1", for training and testing; with a tenth held out, as "cat 3".
  static Strings Classes(const Understanding& understood) {
    Strings lines;
    for (const auto& [name, train, test, example] : understood.classes) {
      lines.push_back(understood.split == "tenth"
                          ? absl::StrCat(name, " ", train + test)
                          : absl::StrCat(name, " ", train, "+", test));
    }
    return lines;
  }

  static std::string Counts(const Understanding& understood) {
    const int64_t train = understood.train.records;
    const int64_t test = understood.test.records;
    return understood.split == "tenth" ? absl::StrCat(train + test)
                                       : absl::StrCat(train, "+", test);
  }

  static Strings LeftOut(const Understanding& understood) {
    Strings names;
    for (const Understanding::Files& files : understood.left_out) {
      for (const std::string& path : files.examples)
        names.push_back(path.substr(path.find("/in/") + 4));
    }
    return names;
  }

  // The first training record's fields, with paths from in/.
  std::string Example(const Understanding& understood) const {
    std::string text;
    for (const auto& [field, value] : understood.train.example) {
      absl::StrAppend(&text, text.empty() ? "" : " ", field, "=",
                      absl::StrReplaceAll(value, {{folder_ / "in/", ""}}));
    }
    return text;
  }

  const TempFolder folder_;
};

TEST(SplitNamed, KnowsTheUsualSpellings) {
  using enum recipes::SplitName;
  for (const char* name :
       {"train", "Training", "TRAIN", "train_set", "trainset", "TrainData",
        "train-clean-100", "DIV2K_train_HR", "train2017", "tr", "ptb.train"}) {
    EXPECT_EQ(recipes::SplitNamed(name), kTrain) << name;
  }
  for (const char* name :
       {"val", "valid", "Validation", "dev", "dev-other", "val2017", "cv"}) {
    EXPECT_EQ(recipes::SplitNamed(name), kValidation) << name;
  }
  for (const char* name :
       {"test", "testing", "clean_testset_wav", "eval", "tt"}) {
    EXPECT_EQ(recipes::SplitNamed(name), kTest) << name;
  }
  for (const char* name :
       {"validated", "strain", "contest", "device", "cv-corpus", "set"}) {
    EXPECT_EQ(recipes::SplitNamed(name), kNone) << name;
  }
}

TEST_F(LayoutsTest, SplitFoldersAreTheSplitWhereverTheyLie) {
  for (const auto& [train, test] :
       std::vector<std::pair<std::string, std::string>>{
           {"train/{}/", "test/{}/"},
           {"Training/{}/", "Validation/{}/"},
           {"train-100/{}/", "dev/{}/"},
           {"{}/train/", "{}/test/"},
           {"my_test/data/train/{}/", "my_test/data/val/{}/"},
           {"train/audio/{}/", "test/audio/{}/"},
           {"train/{}_", "test/{}_"},
           {"train/{}/", "test/{}_"},
           {"train_{}_", "test_{}_"}}) {
    SCOPED_TRACE(train);
    Clear();
    for (const char* label : {"cat", "dog"}) {
      const auto in = [&](const std::string& place) {
        return absl::StrReplaceAll(place, {{"{}", label}});
      };
      Put({in(train) + "1.wav", in(train) + "2.wav", in(test) + "1.wav"});
    }
    EXPECT_THAT(Classes(Read(recipes::Classify())),
                ElementsAre("cat 2+1", "dog 2+1"));
  }
}

TEST_F(LayoutsTest, TestsOnTheTestSetUnlessItLacksLabels) {
  Put({"train/a/1.wav", "train/b/1.wav", "val/a/1.wav", "test/b/1.wav",
       "sample.wav"});
  Understanding understood = Read(recipes::Classify());
  EXPECT_THAT(Classes(understood), ElementsAre("a 1+0", "b 1+1"));
  EXPECT_THAT(LeftOut(understood),
              UnorderedElementsAre("val/a/1.wav", "sample.wav"));
  EXPECT_THAT(Classes(Read(recipes::Classify(), {}, "in", "in/val")),
              ElementsAre("a 1+1", "b 1+0"));

  std::filesystem::remove_all(folder_ / "in/test");
  Put({"test/clip_1.wav"});
  understood = Read(recipes::Classify());
  EXPECT_THAT(Classes(understood), ElementsAre("a 1+1", "b 1+0"));
  EXPECT_THAT(LeftOut(understood), Contains("test/clip_1.wav"));
}

TEST_F(LayoutsTest, IgnoredSplitFoldersAreNoClasses) {
  for (const std::string separator : {"/", "_"}) {
    Clear();
    Put({"train/a" + separator + "1.wav", "train/b" + separator + "1.wav",
         "test/a" + separator + "1.wav"});
    EXPECT_THAT(Classes(Read(recipes::Classify(), {.split = "tenth"})),
                ElementsAre("a 2", "b 1"));
  }
  EXPECT_THAT(Classes(Read(recipes::Classify(),
                           {.layout = "folders", .split = "tenth"})),
              ElementsAre("test 1", "train 2"));
}

TEST_F(LayoutsTest, AClassMayBeATrain) {
  Put({"train/1.wav", "car/1.wav", "test_tube/1.wav"});
  EXPECT_THAT(Classes(Read(recipes::Classify())),
              ElementsAre("car 1", "test_tube 1", "train 1"));
  Put({"test/1.wav"});
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("--split corpus", "--split tenth", "car/1.wav"));
  EXPECT_EQ(Read(recipes::Classify(), {.split = "tenth"}).classes.size(), 4);
  EXPECT_EQ(Read(recipes::Classify(), {.resuming = true}).classes.size(), 4);
}

TEST_F(LayoutsTest, ATestFolderAmongTheClassesNeedsAWord) {
  Put({"cat/1.wav", "dog/1.wav", "test/cat/2.wav"});
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("--split corpus", "--split tenth"));
  for (const Understanding& understood :
       {Read(recipes::Classify(), {.split = "corpus"}),
        Read(recipes::Classify(), {}, "in", "in/test")}) {
    EXPECT_THAT(Classes(understood), ElementsAre("cat 1+1", "dog 1+0"));
  }
}

TEST_F(LayoutsTest, EveryRecipeFindsSplitFolders) {
  const std::pair<recipes::Recipe, Strings> cases[] = {
      {recipes::Autoencode(), {"{}/1.png"}},
      {recipes::Upscale(), {"{}/HR/1.png", "{}/LR/1.png"}},
      {recipes::Upscale(),
       {"DIV2K_{}_HR/1.png", "DIV2K_{}_LR_bicubic/X2/1x2.png"}},
      {recipes::Ocr(), {"{}/1.png", "{}/1.gt.txt"}},
      {recipes::Ocr(), {"images/{}/1.png", "labels/{}/1.txt"}},
      {recipes::Tts(), {"{}/1.wav", "{}/1.normalized.txt"}},
      {recipes::Tagger(), {"{}/features/1.npy", "{}/labels/1.npy"}},
      {recipes::Tagger(), {"features/{}/1.npy", "labels/{}/1.npy"}},
      {recipes::Enhance(), {"clean_{}set_wav/1.wav", "noisy_{}set_wav/1.wav"}},
      {recipes::CharLm(), {"{}/1.txt"}},
      {recipes::CharLm(), {"ptb.{}.1.txt"}}};
  for (const auto& [recipe, names] : cases) {
    SCOPED_TRACE(names[0]);
    Clear();
    for (const std::string& name : names) {
      Put({absl::StrReplaceAll(name, {{"{}", "train"}}),
           absl::StrReplaceAll(name, {{"{}", "train"}, {"1", "7"}}),
           absl::StrReplaceAll(name, {{"{}", "test"}})});
    }
    EXPECT_EQ(Counts(Read(recipe)), "2+1");
  }
}

TEST_F(LayoutsTest, LabelsInNamesAcrossSpeakersNeedAWord) {
  for (const char* speaker : {"ann", "bob"}) {
    for (const char* name : {"/0_a.wav", "/0_b.wav", "/1_a.wav", "/1_b.wav",
                             "/2_a.wav", "/2_b.wav"}) {
      Put({absl::StrCat(speaker, name)});
    }
  }
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("--layout folders", "2 classes", "--layout names",
                        "3 classes"));
  EXPECT_THAT(Classes(Read(recipes::Classify(), {.layout = "names"})),
              ElementsAre("0 4", "1 4", "2 4"));
  EXPECT_THAT(Classes(Read(recipes::Classify(), {.layout = "folders"})),
              ElementsAre("ann 6", "bob 6"));
  EXPECT_THAT(Classes(Read(recipes::Classify(), {.resuming = true})),
              ElementsAre("ann 6", "bob 6"));
}

TEST_F(LayoutsTest, APatternGivesTheLabel) {
  Put({"R1/S1/R1S1D0.wav", "R1/S2/R1S2D1.wav", "R2/S1/R2S1D1.wav"});
  const auto by = [&](const char* pattern) {
    return Classes(Read(recipes::Classify(), {.label_pattern = pattern}));
  };
  EXPECT_THAT(by(""), ElementsAre("R1 2", "R2 1"));
  EXPECT_THAT(by("D(\\d)$"), ElementsAre("0 1", "1 2"));
  EXPECT_THAT(by("(.)\\.wav$"), ElementsAre("0 1", "1 2"));
  EXPECT_THAT(by("/(S.)/"), ElementsAre("S1 2", "S2 1"));
  EXPECT_THAT(Make(recipes::Classify(), {.label_pattern = "Z(.)"}),
              FailsWith("matches no name", "R1S1D0"));
  EXPECT_THAT(Make(recipes::Classify(), {.label_pattern = "D."}),
              FailsWith("one group"));
  EXPECT_THAT(Make(recipes::Classify(), {.label_pattern = "(("}),
              FailsWith("not a valid regular expression"));
}

TEST_F(LayoutsTest, AFolderAroundEverythingIsNoClass) {
  Put({"fsdd/recordings/0_ann.wav", "fsdd/recordings/1_ann.wav", "README.md"});
  EXPECT_THAT(Classes(Read(recipes::Classify())), ElementsAre("0 1", "1 1"));
  Clear();
  Put({"genres/blues/1.m4a", "genres/rock/1.webm", "genres/rock/2.AAC"});
  EXPECT_THAT(Classes(Read(recipes::Classify())),
              ElementsAre("blues 1", "rock 2"));
}

TEST_F(LayoutsTest, UnicodeFormsMatch) {
  const std::string composed = kComposed;
  const std::string decomposed = kDecomposed;
  Put({composed + "/1.wav", decomposed + "/2.wav", "tea/1.wav"});
  EXPECT_THAT(Classes(Read(recipes::Classify())),
              ElementsAre(composed + " 2", "tea 1"));
  Clear();
  Put({"train/" + decomposed + "/1.wav", "train/tea/1.wav",
       "test/" + composed + "/1.wav"});
  EXPECT_THAT(Classes(Read(recipes::Classify())),
              ElementsAre(decomposed + " 1+1", "tea 1+0"));
  Clear();
  Put({decomposed + ".png", composed + ".gt.txt", "b.png", "b.txt"});
  EXPECT_EQ(Counts(Read(recipes::Ocr())), "2");
  Clear();
  Put({decomposed + ".wav", "b.wav"});
  List("m.csv", "audio,text\n" + composed + ".wav,one\nb.wav,two\n");
  EXPECT_EQ(Counts(Read(recipes::Tts())), "2");
}

TEST_F(LayoutsTest, ReadsTheUsualManifests) {
  const std::pair<std::string, std::string> manifests[] = {
      {"metadata.csv",
       "file_name,transcription\nwavs/a1.wav,one\nwavs/a2.wav,two\n"},
      {"metadata.jsonl", R"({"file_name": "wavs/a1.wav", "text": "one"})"
                         "\n"
                         R"({"file_name": "wavs/a2.wav", "text": "two"})"},
      {"metadata.csv", "a1|1|one\na2|\"2, he said|\"two, he said\n"},
      {"validated.tsv",
       "client_id\tpath\tsentence\tup_votes\nx\ta1.wav\tone\t2\ny\ta2."
       "wav\t\"two\t0\n"},
      {"m.json",
       R"({"audio_filepath": "/home/x/wavs/a1.wav", "duration": 1, "text": "one"})"
       "\n"
       R"({"audio_filepath": "/home/x/wavs/a2.wav", "offset": 0, "text": "two"})"},
      {"m.jsonl",
       absl::StrReplaceAll(R"({"audio_filepath": "@a1.wav", "text": "one"})"
                           "\n"
                           R"({"audio_filepath": "@a2.wav", "text": "two"})",
                           {{"@", folder_ / "in/wavs/"}})},
      {"lists/m.csv", "audio,text\n../wavs/a1.wav,one\n../wavs/a2.wav,two\n"},
      {"m.csv", "\uFEFFClip;Said\r\nwavs\\a1.wav;one\r\nwavs\\a2.wav;two\r\n"},
      {"list.txt", "wavs/a1.wav one\nwavs/a2.wav two, or three\n"}};
  for (const auto& [name, text] : manifests) {
    SCOPED_TRACE(text);
    Clear();
    Put({"wavs/a1.wav", "wavs/a2.wav", "wavs/a3.wav", "README.txt"});
    List(name, text);
    for (const std::string& data : {std::string("in"), "in/" + name}) {
      const Understanding understood = Read(recipes::Tts(), {}, data, data);
      EXPECT_EQ(Counts(understood), "2+2");
      EXPECT_THAT(Example(understood),
                  ::testing::EndsWith("wavs/a1.wav text=one"));
    }
    EXPECT_THAT(LeftOut(Read(recipes::Tts())),
                UnorderedElementsAre("wavs/a3.wav", "README.txt"));
  }
}

TEST_F(LayoutsTest, ImagesAndClipsTakeOneListOfLabels) {
  Put({"images/1.png", "images/2.png"});
  List("labels.txt", "1.png\tab c\n2.png\td\n");
  EXPECT_EQ(Example(Read(recipes::Ocr(), {}, "in", "in")),
            "image=images/1.png text=ab c");
  Clear();
  Put({"audio/1-7.wav", "audio/2-7.wav", "audio/3-8.wav"});
  List("meta/esc.csv",
       "filename,fold,target,category\n1-7.wav,1,0,dog\n2-7.wav,1,0,dog\n3-8."
       "wav,2,1,rain\n");
  EXPECT_THAT(Classes(Read(recipes::Classify())),
              ElementsAre("dog 2", "rain 1"));
  EXPECT_THAT(Classes(Read(recipes::Classify(), {.label_column = "fold"})),
              ElementsAre("1 2", "2 1"));
  EXPECT_THAT(Make(recipes::Classify(), {.label_column = "colour"}),
              FailsWith("no column \"colour\"", "fold, target"));
}

TEST_F(LayoutsTest, ManifestsGiveTheSplit) {
  const auto rows = [](const Strings& clips) {
    std::string text = "path\tsentence\n";
    for (const std::string& clip : clips) text += clip + ".wav\tsaid\n";
    return text;
  };
  Put({"clips/1.wav", "clips/2.wav", "clips/3.wav", "clips/4.wav",
       "clips/5.wav"});
  List("train.tsv", rows({"1", "2"}));
  List("dev.tsv", rows({"3", "5"}));
  List("test.tsv", rows({"4"}));
  List("validated.tsv", rows({"1", "2", "3", "4"}));
  const Understanding understood = Read(recipes::Tts());
  EXPECT_EQ(Counts(understood), "2+1");
  EXPECT_THAT(LeftOut(understood),
              UnorderedElementsAre("clips/3.wav", "clips/5.wav", "dev.tsv",
                                   "validated.tsv"));
  EXPECT_EQ(Counts(Read(recipes::Tts(), {}, "in", "in/dev.tsv")), "2+2");
  EXPECT_EQ(Counts(Read(recipes::Tts(), {.manifest = "validated.tsv"})), "4");
  EXPECT_THAT(Make(recipes::Tts(), {.split = "tenth"}),
              FailsWith("--manifest", "dev.tsv", "validated.tsv"));

  Clear();
  Put({"train/1.wav", "train/2.wav", "test/1.wav"});
  List("metadata.tsv", rows({"train/1", "train/2", "test/1"}));
  EXPECT_EQ(Counts(Read(recipes::Tts())), "2+1");
  std::filesystem::remove(folder_ / "in/metadata.tsv");
  List("train/metadata.tsv", rows({"1", "2"}));
  List("test/metadata.tsv", rows({"1"}));
  EXPECT_EQ(Counts(Read(recipes::Tts())), "2+1");

  Clear();
  Put({"1.wav", "2.wav", "3.wav"});
  List("m.csv",
       "audio,text,split\n1.wav,a,train\n2.wav,b,valid\n3.wav,c,train\n");
  EXPECT_EQ(Counts(Read(recipes::Tts())), "2+1");
  EXPECT_EQ(Counts(Read(recipes::Tts(), {.split = "tenth"})), "3");
}

TEST_F(LayoutsTest, TheOnlyManifestIsNeverItsOwnTestSet) {
  Put({"1.wav", "2.wav", "3.wav"});
  List("dev.csv", "audio,text\n1.wav,a\n2.wav,b\n");
  EXPECT_EQ(Counts(Read(recipes::Tts())), "2");
  List("test.csv", "audio,text\n3.wav,c\n");
  EXPECT_EQ(Counts(Read(recipes::Tts())), "2+1");
  EXPECT_THAT(Read(recipes::Tts()).warnings, IsEmpty());
  List("test.csv", "audio,text\n3.wav,c\n2.wav,b\n");
  EXPECT_THAT(Read(recipes::Tts()).warnings,
              ElementsAre(::testing::ContainsRegex("1 test file: .*/2.wav")));
}

TEST_F(LayoutsTest, EachFolderMayHaveItsOwnManifest) {
  // As LibriSpeech, and with more chapters than are tried at first.
  const auto chapter = [&](const std::string& split, int number) {
    const std::string name = absl::StrCat("19-", number);
    const std::string stem = absl::StrCat(split, "/19/", number, "/", name);
    Put({stem + "-0.flac", stem + "-1.flac"});
    List(stem + ".trans.txt",
         absl::StrCat(name, "-0 SO, THEN\n", name, "-1 WELL\n"));
  };
  for (int number = 100; number < 120; ++number)
    chapter("train-clean-100", number);
  chapter("dev-clean", 200);
  chapter("dev-clean", 201);
  const Understanding understood = Read(recipes::Tts());
  EXPECT_EQ(Counts(understood), "40+4");
  EXPECT_EQ(Example(understood),
            "audio=train-clean-100/19/100/19-100-0.flac text=SO, THEN");
  EXPECT_THAT(understood.left_out, IsEmpty());

  // Names repeat from speaker to speaker. One row is malformed, and one has no
  // file.
  Clear();
  Put({"ann/wavs/a1.wav", "ann/wavs/a2.wav", "bob/wavs/a1.wav"});
  List("ann/metadata.csv", "a1|ann one\na2|ann two\n");
  List("bob/metadata.csv", "a1|bob one\n");
  EXPECT_EQ(Counts(Read(recipes::Tts())), "3");
  EXPECT_EQ(Example(Read(recipes::Tts(), {}, "in", "in")),
            "audio=ann/wavs/a1.wav text=ann one");
  List("bob/metadata.csv", "a1|bob one\na2|bob two\na3|x|y\n");
  const Dataset train = Unwrap(Make(recipes::Tts(), {}, "in", "in")).train;
  EXPECT_THAT(Unwrap(train.Open({.skip_bad = 2})).report().skipped,
              UnorderedElementsAre(::testing::HasSubstr("a2"),
                                   ::testing::HasSubstr("metadata.csv:3")));

  Clear();
  Put({"wavs/1.wav", "wavs/2.wav"});
  for (const char* name : {"old/m.csv", "new/m.csv"})
    List(name, "audio,text\n1.wav,a\n2.wav,b\n");
  EXPECT_THAT(Make(recipes::Tts()),
              FailsWith("--manifest", "old/m.csv", "new/m.csv"));
}

TEST_F(LayoutsTest, FoldersNeverWinOverAListOfLabelsInSilence) {
  Put({"fold1/1.wav", "fold1/2.wav", "fold2/3.wav", "fold2/4.wav"});
  List("m.csv", "file,mood\n1.wav,sad\n2.wav,glad\n3.wav,sad\n4.wav,glad\n");
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("--layout folders", "--layout manifest"));
  List("m.csv", "file,label\n1.wav,caf\xe9\n2.wav,tea\n");
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("m.csv", "UTF-8", "--layout folders"));
  for (const char* other :
       {"file,duration\n1.wav,1\n2.wav,1\n", "name,age\nann,3\n"}) {
    List("m.csv", other);
    EXPECT_THAT(Classes(Read(recipes::Classify())),
                ElementsAre("fold1 2", "fold2 2"));
  }
  // With one folder, the error says why the list was not read.
  Clear();
  Put({"wavs/1.wav", "wavs/2.wav"});
  List("m.txt", "1.wav caf\xe9\n2.wav tea\n");
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("two classes", "m.txt", "UTF-8"));
}

TEST_F(LayoutsTest, TestsOnNoMadeUpLabelsOrTexts) {
  Put({"train/1.wav", "train/2.wav", "test/3.wav"});
  List("train.csv", "fname,label\n1.wav,cat\n2.wav,dog\n");
  List("sample_submission.csv", "fname,label\n3.wav,cat\n");
  EXPECT_EQ(Counts(Read(recipes::Classify())), "2");
  List("train.csv", "fname,text\n1.wav,cat\n2.wav,dog\n");
  for (const char* test :
       {"fname,duration\n3.wav,0.1\n", "fname,text\n3.wav,\n"}) {
    List("test.csv", test);
    EXPECT_EQ(Counts(Read(recipes::Tts())), "2") << test;
  }
}

TEST_F(LayoutsTest, NamesEmptyAndLookalikeLabels) {
  Put({"1.wav", "2.wav", "3.wav", "4.wav"});
  List("m.csv", "file,label\n1.wav,dog\n2.wav,Dog.\n3.wav,cat\n4.wav,\n");
  const recipes::Data data = Unwrap(Make(recipes::Classify(), {}, "in", "in"));
  EXPECT_THAT(Classes(data.understanding),
              ElementsAre("Dog. 1+1", "cat 1+1", "dog 1+1"));
  EXPECT_THAT(data.understanding.warnings,
              Contains(::testing::HasSubstr(R"("Dog." and "dog")")));
  EXPECT_THAT(data.train.Open(),
              FailsWith("1 bad record", "m.csv:5", "label is empty"));
}

TEST_F(LayoutsTest, AListWithoutAHeaderMayHaveATitleOrClosingDelimiters) {
  Put({"a1.wav", "a2.wav"});
  List("m.csv", "a1|1|one|\na2|2|two|\n");
  EXPECT_EQ(Example(Read(recipes::Tts(), {}, "in", "in")),
            "audio=a1.wav text=one");
  List("m.csv", "Title||\na1|1|one\na2|2|two\n");
  EXPECT_THAT(Unwrap(Make(recipes::Tts(), {}, "in", "in")).train.Open(),
              FailsWith("1 bad record", "m.csv:1"));
}

TEST_F(LayoutsTest, FindsColumnsWithinJson) {
  Put({"1.wav"});
  List("m.jsonl",
       R"({"audio": {"path": "1.wav", "array": [0, 1]}, "text": "a"})");
  EXPECT_EQ(Example(Read(recipes::Tts(), {}, "in", "in")),
            "audio=1.wav text=a");
  List(
      "m.jsonl",
      R"({"start": 0, "supervisions": [{"text": "b"}], "recording": {"sources": [{"source": "1.wav"}]}})");
  EXPECT_THAT(Make(recipes::Tts()),
              FailsWith("--text-column supervisions.0.text"));
  const Understanding understood =
      Read(recipes::Tts(), {.label_column = "supervisions.0.text"}, "in", "in");
  EXPECT_EQ(Example(understood), "audio=1.wav text=b");
  EXPECT_THAT(understood.warnings,
              Contains(::testing::HasSubstr("column \"start\"")));
}

TEST_F(LayoutsTest, NamesWhatIsWrongWithAList) {
  Put({"1.wav", "2.wav"});
  const std::string second = R"({"audio": "2.wav", "lang": "en", "text": "b"})";
  // The first row's only other column must not pass for the text.
  List("m.jsonl", R"({"audio": "1.wav", "lang": "en"})"
                  "\n" +
                      second);
  const recipes::Data data = Unwrap(Make(recipes::Tts(), {}, "in", "in"));
  EXPECT_EQ(Example(data.understanding), "audio=2.wav text=b");
  EXPECT_THAT(data.train.Open(), FailsWith("m.jsonl:1", "column \"text\""));
  List("m.jsonl", "// exported today\n" + second);
  EXPECT_THAT(Make(recipes::Tts()), FailsWith("line 1 is not", "exported"));
  Clear();
  Put({"1.wav", "2.wav"});
  List("m.csv", "file_name\n1.wav\n2.wav\n");
  EXPECT_THAT(Make(recipes::Tts()), FailsWith("no column for the text"));
  List("m.csv", "file_name,label\n1.wav,dog\n2.wav,\n");
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("two classes", "another --label-column"));
}

TEST_F(LayoutsTest, RefusesAManifestInDoubt) {
  Put({"a/1.wav", "a/2.wav", "b/3.wav"});
  List("m.csv", "file_name,label\na/1.wav,x\na/2.wav,x\nb/3.wav,y\n");
  EXPECT_THAT(Classes(Read(recipes::Classify())), ElementsAre("a 2", "b 1"));
  List("m.csv", "file_name,label\na/1.wav,x\na/2.wav,y\nb/3.wav,y\n");
  EXPECT_THAT(Make(recipes::Classify()),
              FailsWith("--layout folders", "--layout manifest"));
  EXPECT_THAT(Classes(Read(recipes::Classify(), {.layout = "manifest"})),
              ElementsAre("x 1", "y 2"));

  List("m.csv", "path,sentence,transcript\na/1.wav,x,y\na/2.wav,x,y\n");
  EXPECT_THAT(Make(recipes::Tts()),
              FailsWith("--text-column sentence", "--text-column transcript"));
  List("m.csv", "a/1.wav|so then|7\na/2.wav|well|7\n");
  EXPECT_THAT(Make(recipes::Tts()),
              FailsWith("--text-column 2", "--text-column 3"));
  EXPECT_EQ(Example(Read(recipes::Tts(), {.label_column = "2"}, "in", "in")),
            "audio=a/1.wav text=so then");
  List("m.csv", "audio,text,offset\na/1.wav,x,0\na/2.wav,y,2.5\n");
  EXPECT_THAT(Make(recipes::Tts()), FailsWith("offset of 2.5", "whole files"));
  List("m.csv", "audio,text\ngone.wav,x\n");
  EXPECT_THAT(Make(recipes::Tts()), FailsWith("none of the files", "gone.wav"));
}

TEST_F(LayoutsTest, AnotherSpeakersFileNeverStandsInForAMissingOne) {
  Put({"wavs/ann/1.wav", "wavs/ann/2.wav", "wavs/bob/1.wav"});
  List("m.csv",
       "path,text\nann/1.wav,a\nann/2.wav,b\nbob/1.wav,c\nbob/2.wav,d\n");
  EXPECT_THAT(Unwrap(Make(recipes::Tts())).train.Open(),
              FailsWith("1 bad record", "bob/2.wav"));
}

TEST_F(LayoutsTest, PairsLieInOneFolderOrInTwo) {
  const std::pair<const char*, const char*> images[] = {
      {"{}_HR.png", "{}_LR.png"},
      {"HR-{}.png", "LR-{}.png"},
      {"{}.png", "{}_LR.png"},
      {"GT/{}.png", "LRx2/{}.png"},
      {"img_{}_SRF_2_HR.png", "img_{}_SRF_2_LR.png"},
      {"original/{}.png", "LR/{}x2.png"}};
  for (const auto& [large, small] : images) {
    SCOPED_TRACE(small);
    Clear();
    const auto named = [](const char* form, const char* name) {
      return absl::StrReplaceAll(form, {{"{}", name}});
    };
    Put({named(large, "1"), named(small, "1"), named(large, "5"),
         named(small, "5")});
    const Understanding understood = Read(recipes::Upscale(), {}, "in", "in");
    EXPECT_EQ(Counts(understood), "2+2");
    EXPECT_EQ(Example(understood),
              "hr=" + named(large, "1") + " lr=" + named(small, "1"));
    EXPECT_EQ(Unwrap(Make(recipes::Upscale())).settings.scale, 2);
    EXPECT_THAT(recipes::Upscale().make_data(
                    {.data = folder_ / "in", .settings = {.scale = 3}}),
                FailsWith("use --scale 2"));
  }
  Clear();
  Put({"1_clean.wav", "1_noisy.wav", "2_clean.wav", "2_noisy.wav"});
  EXPECT_EQ(Example(Read(recipes::Enhance(), {}, "in", "in")),
            "clean=1_clean.wav noisy=1_noisy.wav");
  Clear();
  Put({"1.features.npy", "1.labels.npy"});
  EXPECT_EQ(Example(Read(recipes::Tagger(), {}, "in", "in")),
            "features=1.features.npy labels=1.labels.npy");
}

TEST_F(LayoutsTest, SeveralScalesNeedAWord) {
  for (const char* name : {"1", "2"}) {
    WritePicture(folder_, absl::StrCat("in/HR/", name, ".png"), 24, 24);
    WritePicture(folder_, absl::StrCat("in/LR/X2/", name, "x2.png"), 12, 12);
    WritePicture(folder_, absl::StrCat("in/LR/X4/", name, "x4.png"), 6, 6);
  }
  EXPECT_THAT(Make(recipes::Upscale()), FailsWith("--scale 2", "--scale 4"));
  const recipes::Data data = Unwrap(recipes::Upscale().make_data(
      {.data = folder_ / "in", .settings = {.scale = 4}}));
  EXPECT_EQ(ReadKeys(data.test).size(), 1);
  EXPECT_THAT(LeftOut(data.understanding),
              ElementsAre("LR/X2/1x2.png", "LR/X2/2x2.png"));
}

TEST_F(LayoutsTest, OcrTakesOneVersionOfALineAndOneLineOfText) {
  Put({"1.bin.png", "1.nrm.png", "1.gt.txt", "1.txt", "2.nrm.png", "2.gt.txt",
       "README.txt"});
  const Understanding understood = Read(recipes::Ocr(), {}, "in", "in");
  EXPECT_EQ(Counts(understood), "2+2");
  EXPECT_EQ(Example(understood), "image=1.bin.png text=1.gt.txt");
  EXPECT_THAT(LeftOut(understood),
              UnorderedElementsAre("1.nrm.png", "1.txt", "README.txt"));

  for (const char* text : {"one\ntwo\n", "one\r\ntwo", "one\u2028two"}) {
    List("2.gt.txt", text);
    const Dataset train = Unwrap(Make(recipes::Ocr(), {}, "in", "in")).train;
    EXPECT_THAT(train.Open(), FailsWith("2.gt.txt", "several lines"));
    EXPECT_THAT(train.Open({.skip_bad = 1}), IsOk());
  }
  List("1.gt.txt", "a\nb");
  EXPECT_THAT(Make(recipes::Ocr(), {}, "in", "in"), FailsWith("several lines"));
}

TEST_F(LayoutsTest, TextIsOneFileOrAFolderWithoutItsReadme) {
  Put({"book.txt", "README.md", "LICENSE.txt"});
  List("input", "text without an extension");
  const auto text = [&](const std::string& data) {
    const Understanding understood = Read(recipes::CharLm(), {}, data);
    Strings names;
    for (const Understanding::Files& files : understood.used) {
      for (const std::string& path : files.examples)
        names.push_back(recipes::NameOf(path));
    }
    return names;
  };
  EXPECT_THAT(text("in"), ElementsAre("book.txt"));
  EXPECT_THAT(LeftOut(Read(recipes::CharLm())),
              UnorderedElementsAre("README.md", "LICENSE.txt", "input"));
  EXPECT_THAT(text("in/input"), ElementsAre("input"));
  EXPECT_THAT(text("in/README.md"), ElementsAre("README.md"));
  EXPECT_THAT(text("in/*.txt"), ElementsAre("LICENSE.txt", "book.txt"));
}

TEST_F(LayoutsTest, ListsACorpusOnceAndKeepsItsPathAsGiven) {
  Put({"train/a/1.wav", "train/b/1.wav", "val/a/1.wav"});
  int listings = 0;
  const auto count = [&](const OpenProgress& now) {
    listings +=
        now.stage.starts_with("ListFiles") && now.done == now.total ? 1 : 0;
  };
  const std::string path = folder_.path() + "//in";
  const recipes::Data data = Unwrap(recipes::Classify().make_data(
      {.data = path, .test = path + "/val", .loader = {.progress = count}}));
  EXPECT_THAT(data.train.Open({.progress = count}), IsOk());
  EXPECT_THAT(data.test.Open({.progress = count}), IsOk());
  EXPECT_EQ(listings, 1);
  EXPECT_EQ(data.understanding.classes[0].example, path + "/train/a/1.wav");
  EXPECT_THAT(data.understanding.left_out, IsEmpty());
}

}  // namespace
}  // namespace shapeline::testing
