#include "shapeline/io/read_text.h"

#include "shapeline/io/vocabulary_file.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

class Texts : public ::testing::Test {
 protected:
  std::string Whole(std::string_view bytes,
                    const ReadTextOptions& options = {}) const {
    return DecodedFile(folder.Write("a.txt", bytes), ReadText(options))
        .strings.at(0);
  }

  Strings Lines(std::string_view bytes,
                const ReadLinesOptions& options = {}) const {
    Strings lines;
    for (const PlainRecord& row :
         ReadRows(ReadLines(folder.Write("a.txt", bytes), options))) {
      lines.push_back(row.key + ':' + row.fields[0].strings[0]);
    }
    return lines;
  }

  const std::string mark = "\xEF\xBB\xBF";
  const TempFolder folder;
};

TEST_F(Texts, AreTheSameHoweverTheyWereSaved) {
  EXPECT_EQ(Whole(mark + "a"), "a");
  EXPECT_EQ(Whole(mark + "a\n" + mark + "b"), "a\nb");
  EXPECT_EQ(Whole(""), "");
  for (const std::string& saved :
       Strings{"é \n\nb\n", mark + "é \r\n\r\nb\r\n", "é \r\rb\r"}) {
    EXPECT_EQ(Whole(saved), "é \n\nb\n");
    EXPECT_EQ(Whole(saved + " \n", {.drop_final_line_end = true}), "é \n\nb");
    EXPECT_THAT(Lines(saved + " \n"), ElementsAre("1:é ", "2:", "3:b"));
  }
  EXPECT_THAT(Lines("a\n \nb", {.drop_blank = true}),
              ElementsAre("1:a", "3:b"));
  EXPECT_EQ(ReportAfterEpoch(ReadLines(folder / "a.txt", {.drop_blank = true}))
                .Total("blank lines left out"),
            1);
}

TEST_F(Texts, DoNotDependOnWhereTheirBlocksEnd) {
  for (int size = 65532; size <= 65537; ++size) {
    const std::string start(size, 'a');
    EXPECT_TRUE(Whole(start + "é\r\nb") == start + "é\nb") << size;
  }
}

TEST_F(Texts, MustBeUtf8) {
  folder.Write("all/latin.txt", "one\ncaf\xE9\n");
  folder.Write("all/marked.txt", {"\xFF\xFE"
                                  "a\0",
                                  4});
  folder.Write("all/wide.txt", {"a\0", 2});
  EXPECT_THAT(Decoded(folder / "all", ReadText()).Open(),
              FailsWith("3 bad records", "latin.txt\"): line 2", "0xE9", "0xFF",
                        "0x00", "save the file as UTF-8"));
  EXPECT_THAT(ReadLines(folder / "all/latin.txt").Open(),
              FailsWith("latin.txt", "line 2"));
  EXPECT_THAT(ReadLines(folder / "none.txt").Open(),
              FailsWith("none.txt", "cannot open"));
  EXPECT_THAT(ReadLines(folder.Write("a.txt", "")).Open(),
              FailsWith("no text"));
}

TEST_F(Texts, KeepParallelLinesInStep) {
  const Dataset pairs =
      Zip({ReadLines(folder.Write("en", "one\n\nthree\n"), {.field = "en"}),
           ReadLines(folder.Write("de", "eins\nzwei\ndrei"), {.field = "de"})});
  EXPECT_THAT(ReadRows(pairs).at(2).fields[1].strings, ElementsAre("drei"));
  EXPECT_THAT(Unwrap(Unwrap(pairs.Open()).Plan(0, 1)).sources(0),
              ElementsAre(folder / "en:2", folder / "de:2"));
  EXPECT_TRUE(CheckDataset(pairs.Shuffle().Batch(2)));
}

TEST_F(Texts, HoldAVocabularyThatSurvivesAnEditor) {
  const Vocabulary saved =
      Unwrap(Vocabulary::Create({"\r", "\n", " ", "é", mark},
                                {.unit = TokenUnit::kCharacter, .pad = true}));
  ASSERT_THAT(SaveVocabulary(folder / "v.txt", saved), IsOk());
  EXPECT_TRUE(Unwrap(LoadVocabulary(folder / "v.txt")) == saved);
  std::string edited = mark;
  for (const char byte : folder.Read("v.txt"))
    edited += byte == '\n' ? "\r\n" : std::string(1, byte);
  EXPECT_TRUE(Unwrap(LoadVocabulary(folder.Write("v.txt", edited))) == saved);
  EXPECT_THAT(LoadVocabulary(folder.Write("v.txt", edited + "x")),
              FailsWith("v.txt", "line 11"));
  EXPECT_THAT(SaveVocabulary(folder / "no/v.txt", saved),
              FailsWith("cannot write"));
}

TEST_F(Texts, HoldAVocabularyWhoseTokensAreNotUtf8) {
  const Vocabulary saved = Unwrap(Vocabulary::Create({"caf\xE9"}));
  ASSERT_THAT(SaveVocabulary(folder / "v.txt", saved), IsOk());
  EXPECT_TRUE(Unwrap(LoadVocabulary(folder / "v.txt")) == saved);
}

}  // namespace
}  // namespace shapeline::testing
