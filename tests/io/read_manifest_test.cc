#include "shapeline/io/read_manifest.h"

#include <filesystem>

#include "shapeline/io/decode_audio.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

using enum ColumnType;

class Manifests : public ::testing::Test {
 protected:
  Dataset Manifest(std::string_view bytes,
                   const ReadManifestOptions& options) const {
    return ReadManifest(folder.Write("m.txt", bytes), options);
  }

  // The last field of each row.
  Strings Cells(std::string_view bytes,
                const ReadManifestOptions& options) const {
    Strings cells;
    for (const PlainRecord& row : ReadRows(Manifest(bytes, options))) {
      cells.push_back(row.fields.back().strings.at(0));
    }
    return cells;
  }

  const ReadManifestOptions two = {.columns = {{"id"}, {"text"}}};
  const TempFolder folder;
};

TEST_F(Manifests, GiveTheSameRowsHoweverTheyWereSaved) {
  const ReadManifestOptions options = {
      .columns = {{"audio_file", kPath, "audio"},
                  {"text"},
                  {"speaker", kInteger},
                  {"gain", kNumber}},
      .key = "audio_file"};
  const Records expected = {{"wav/a",
                             {{.strings = {folder / "wav/a.wav"}},
                              {.strings = {"é, b"}},
                              PlainField::Scalar(7),
                              PlainField::Scalar(0.5)}},
                            {"/b",
                             {{.strings = {"/b.wav"}},
                              {.strings = {""}},
                              PlainField::Scalar(-1),
                              PlainField::Scalar(2)}}};
  for (
      const char* saved :
      {"audio_file,text,speaker,gain\nwav/a.wav,\"é, b\",7,0.5\n/b.wav,,-1,2\n",
       "\xEF\xBB\xBF"
       "audio_file,text,speaker,gain\r\nwav/a.wav,\"é, "
       "b\",007,.5\r\n/b.wav,,-1.0,2e0",
       "sep=;\nAudio File;TEXT;Speaker;Gain\nwav\\a.wav;é, "
       "b;7;0.5\n;;;\n/b.wav;;-1;2\n\n",
       "\nThe \"corpus,,,\n,,,\ngain, note, speaker, text, audio_file\n0.5, x, "
       "7, \"é, b\", wav/a.wav\n2,,-1,,/b.wav\n",
       "audio_file\ttext\tspeaker\tgain\nwav/a.wav\té, "
       "b\t7\t0.5\t\n/b.wav\t\t-1\t2\t\n",
       "\"audio_file\"\t\"text\"\t\"speaker\"\t\"gain\"\n\"wav/a.wav\"\t\"é, "
       "b\"\t7\t0.5\n\"/b.wav\"\t\"\"\t-1\t2\n",
       "audio_file|text|speaker|gain\nwav/a.wav|é, "
       "b|7|0.5\naudio_file|text|speaker|gain\n/b.wav||-1|2\n",
       R"({"audio_file": "wav/a.wav", "text": "\u00e9, b", "speaker": 7, "gain": 0.5}
              
              {"more": [{"text": 1}], "Gain": "2", "speaker": -1, "text": "", "audio_file": "/b.wav"})"}) {
    EXPECT_EQ(ReadRows(Manifest(saved, options)), expected) << saved;
  }
  EXPECT_TRUE(
      CheckDataset(ReadManifest(folder / "m.txt", options).Shuffle().Batch(2),
                   {.records = expected}));
  const Report report =
      ReportAfterEpoch(Manifest("Title\n\nid,text\n,\na,b\n", two));
  EXPECT_EQ(report.Total("empty rows left out"), 2);
  EXPECT_EQ(report.Total("lines above the header left out"), 1);
}

TEST_F(Manifests, QuoteBetweenCommasButNotBetweenTabs) {
  EXPECT_THAT(Cells("id\ttext\n1\t\"one\n2\ttwo\n3\tthree\"\n", two),
              ElementsAre("\"one", "two", "three\""));
  EXPECT_THAT(
      Cells("id,text\r\n1,\" a \"\"b\"\"\r\n\r\nc\"\r\n2,5\" disk\r\n", two),
      ElementsAre(" a \"b\"\n\nc", "5\" disk"));
  const std::string unclosed = "id,text\n1,\"one\n2,two\n3,three\n";
  EXPECT_THAT(Manifest(unclosed, two).Open({.skip_bad = 9}),
              FailsWith("m.txt", "line 2 opens a quote", "`quotes`"));
  EXPECT_THAT(Cells(unclosed, {.columns = two.columns, .quotes = false}),
              ElementsAre("\"one", "two", "three"));
  EXPECT_THAT(Cells("id\ttext\n1\t\"a\tb\"\n",
                    {.columns = two.columns, .quotes = true}),
              ElementsAre("a\tb"));
}

TEST_F(Manifests, UnquoteBetweenTabsOnlyWhatAWriterHadToQuote) {
  const std::string rows =
      "id\ttext\n"
      "1\t\"She said \"\"stop\"\" twice\"\n"
      "2\t\"Stop,\" she said.\n"
      "3\t\"All in quotes.\"\n"
      "4\t\"never closed\n"
      "5\t\"first\n\n\"\"second\"\"\"\n"
      "6\t\"a\tb\"\n"
      "7\t\"\"twice\"\"\n"
      "8\t\"last";
  EXPECT_THAT(
      Cells(rows, two),
      ElementsAre("She said \"stop\" twice", "\"Stop,\" she said.",
                  "\"All in quotes.\"", "\"never closed", "first\n\n\"second\"",
                  "a\tb", "\"\"twice\"\"", "\"last"));
  const Dataset data = Manifest(rows, two);
  EXPECT_EQ(ReportAfterEpoch(data).Total("rows with quoted cells"), 3);
  EXPECT_THAT(Unwrap(Unwrap(data.Open()).Plan(0, 5)).sources(0),
              ElementsAre(folder / "m.txt:9"));
  EXPECT_THAT(Cells("text|id\n\"a\nb\"|1\n", two), ElementsAre("a\nb"));
  EXPECT_THAT(Cells("id\ttext\n1\t\"a \"\"b\"\"\"\n",
                    {.columns = two.columns, .quotes = false}),
              ElementsAre("\"a \"\"b\"\"\""));
  // A damaged row between two bare quotes must not swallow its neighbours.
  EXPECT_THAT(Manifest("id\ttext\n1\t\"one\n2\n3\tthree\"\n", two).Open(),
              FailsWith("1 bad record:", "m.txt:3"));
}

TEST_F(Manifests, ListEveryBadRowWithItsLine) {
  const Dataset rows =
      Manifest("id,text\n1,a\n2\n3,b,c\n\n4,\"d\" e\n5,f,\n6,g\n", two);
  EXPECT_THAT(
      rows.Open(),
      FailsWith("4 bad records",
                "m.txt:3\"): expected 2 cells between \",\", but found 1",
                "m.txt:4", "found 3", "m.txt:6\"): a quote", "m.txt:7"));
  EXPECT_THAT(ReadKeys(rows, {.skip_bad = 4}), ElementsAre("0", "5"));
  EXPECT_THAT(
      Manifest("{\"id\": 1, \"text\": null}\n{\"id\": 2}\n{\"id\":\n[1]\n"
               "{\"id\": 1, \"id\": 2, \"text\": 3}",
               two)
          .Open(),
      FailsWith("m.txt:1", "found null", "m.txt:2", "\"text\", but found none",
                "m.txt:3", "byte 7", "m.txt:4", "found a list", "m.txt:5",
                "found 2"));
}

TEST_F(Manifests, BlameTheOddRowEvenIfItComesFirst) {
  std::string plain;
  std::string padded;
  for (int row = 0; row < 30; ++row) {
    plain += "1,a\n";
    padded += "1,a,\n";
  }
  for (const std::string& rows : {"0,Well then,\n" + plain, "0,b\n" + padded,
                                  "0,b,\n" + plain.substr(0, 8)}) {
    EXPECT_THAT(Manifest("id,text\n" + rows, two).Open(),
                FailsWith("1 bad record:", "m.txt:2\""));
  }
}

TEST_F(Manifests, IgnorePythonsNanOnlyInColumnsThatAreNotRead) {
  EXPECT_THAT(
      Cells(
          R"({"id": 1, "snr": NaN, "text": "a \" NaN", "range": [-Infinity, Infinity]})",
          two),
      ElementsAre("a \" NaN"));
  EXPECT_THAT(Manifest(R"({"id": 1, "text": NaN})", two).Open(),
              FailsWith("column \"text\"", "NaN"));
}

TEST_F(Manifests, TypeColumnsByDeclarationAlone) {
  EXPECT_THAT(Cells("text\nnull\nnan\n007\n", {.columns = {{"text"}}}),
              ElementsAre("null", "nan", "007"));
  EXPECT_THAT(
      Cells("{\"a\": {\"b\": 1.50}}\n{\"a.b\": true}", {.columns = {{"a.b"}}}),
      ElementsAre("1.50", "true"));
  EXPECT_THAT(
      Manifest("n;x\n1.000;1\n1.5;1\n1\u00A0234;1\n;1\n9;1\n1;nan\n1;1,5\n",
               {.columns =
                    {{.name = "n", .type = kInteger, .range = ValueRange{0, 9}},
                     {"x", kNumber}}})
          .Open(),
      FailsWith("7 bad records", "column \"n\": expected a whole number",
                "1<U+00A0>234", "9 is outside", "\"nan\"",
                "\"1,5\"; see `decimal_comma`"));
  const ReadManifestOptions german = {.columns = {{"x", kNumber}},
                                      .decimal_comma = true};
  EXPECT_EQ(ReadRows(Manifest("x;y\n1,5;\n", german)).at(0).fields[0],
            PlainField::Scalar(1.5));
  EXPECT_THAT(Manifest("x;y\n1.500;\n", german).Open(),
              FailsWith("`decimal_comma`"));
}

TEST_F(Manifests, ReadListsWithoutAHeader) {
  const ReadManifestOptions kaldi = {
      .columns = two.columns, .key = "id", .header = false, .delimiter = ' '};
  EXPECT_THAT(Cells("u1  one two \r\n\r\nu2\n u3\t\"three\n", kaldi),
              ElementsAre("one two", "", "\"three"));
  const Dataset audio = ReadManifest(
      folder.Write(
          "wav.scp",
          "u3 c.wav\nu2 my b.wav\nu1 a.wav\nu4 sox d.sph -t wav - |\n"),
      {.columns = {{"utterance"}, {"audio", kPath}},
       .key = "utterance",
       .header = false,
       .delimiter = ' ',
       .root = "data"});
  EXPECT_THAT(audio.Open(), FailsWith("wav.scp:4", "never run"));
  const Records joined = ReadRows(
      Join({ReadManifest(folder / "m.txt", kaldi), audio}), {.skip_bad = 1});
  EXPECT_THAT(KeysOf(joined), ElementsAre("u1", "u2", "u3"));
  EXPECT_THAT(joined.at(1).fields.back().strings, ElementsAre("data/my b.wav"));

  EXPECT_EQ(
      ReadRows(Manifest(
          "LJ.1|\"In 1890|\"In eighteen ninety\n",
          {.columns = {{"id", kPath, "audio", "wavs/{}.wav"}, {}, {"text"}},
           .key = "id",
           .header = false,
           .delimiter = '|'})),
      (Records{{"LJ.1",
                {{.strings = {folder / "wavs/LJ.1.wav"}},
                 {.strings = {"\"In eighteen ninety"}}}}}));
}

TEST_F(Manifests, DoNotMisreadAListWithoutAHeader) {
  EXPECT_THAT(
      Cells("\"1\"|\"a|b\"\n",
            {.columns = two.columns, .header = false, .delimiter = '|'}),
      ElementsAre("a|b"));
  EXPECT_THAT(
      Manifest("u1\u00A0one\n",
               {.columns = two.columns, .header = false, .delimiter = ' '})
          .Open(),
      FailsWith("m.txt:1", "u1<U+00A0>one"));
}

TEST_F(Manifests, NameWhatIsAmbiguous) {
  const auto open = [&](std::string_view bytes) {
    return Manifest(bytes, two).Open();
  };
  EXPECT_THAT(open("Title\nid;sentence\n1;a\n"),
              FailsWith("m.txt", "line 2",
                        "\"text\", but found none among \"id\", \"sentence\""));
  EXPECT_THAT(open("id,Text,TEXT\n1,a,b\n"),
              FailsWith("\"text\", but found 2"));
  EXPECT_THAT(Cells("id,Text,text\n1,a,b\n", two), ElementsAre("b"));
  EXPECT_THAT(open("1,a\n2,b\n"), FailsWith("`header`"));
  EXPECT_THAT(open("1,a\nid,text\n2,b\n"),
              FailsWith("line 1 looks like a row"));
  EXPECT_THAT(open("id,text,n\na,b,1\nTotal,,1\n"),
              FailsWith("m.txt:3", "totals"));
  EXPECT_THAT(Cells("id,text\ntotal,5\n", two), ElementsAre("5"));
  EXPECT_THAT(open("// made today\n{\"id\": 1}"),
              FailsWith("line 2 is JSON, but line 1"));
  EXPECT_THAT(open("id,text\n"), FailsWith("no rows"));
  EXPECT_THAT(open("{\n\"id\": 1}"), FailsWith("JSON Lines"));
  EXPECT_THAT(Manifest("id,text\na,1\nb,2\na,3\n",
                       {.columns = two.columns, .key = "id"})
                  .Open(),
              FailsWith("lines 2 and 4: \"a\""));
}

TEST_F(Manifests, RefuseOptionsThatCannotWork) {
  EXPECT_THAT(ReadManifest("m", {}), FailsWith("`columns`"));
  EXPECT_THAT(ReadManifest("m", {.columns = {{"a"}, {"a"}}}),
              FailsWith("\"a\""));
  EXPECT_THAT(ReadManifest("m", {.columns = {{"a"}}, .key = "b"}),
              FailsWith("`key`"));
  EXPECT_THAT(ReadManifest("m", {.columns = {{"a"}}, .header = false}),
              FailsWith("`delimiter`"));
  EXPECT_THAT(ReadManifest("m", {.columns = {{"a", kPath, "", "x"}}}),
              FailsWith("`pattern`"));
}

TEST_F(Manifests, KeepTheIndexCacheTrueAndSurviveAMove) {
  folder.Write("here/m.csv", "audio\na.wav\nb.wav\n");
  folder.WriteWav("here/a.wav", Tone(900, 3));
  const auto corpus = [&](const std::string& name) {
    return ReadManifest(folder / (name + "/m.csv"),
                        {.columns = {{"audio", kPath}}})
        .Map("audio", DecodeAudio({.rate = 16000}));
  };
  const LoaderOptions cached = {.index_cache = folder / "cache"};
  EXPECT_THAT(corpus("here").Open(cached),
              FailsWith("here/b.wav", "m.csv:3", "cannot open"));
  for (const int samples : {4, 5}) {
    folder.WriteWav("here/b.wav", Tone(900, samples));
    EXPECT_EQ(ReadRows(corpus("here"), cached).at(1).fields[0].extents,
              Shape{samples});
  }
  const LoaderState state = Unwrap(corpus("here").Open()).state();
  std::filesystem::rename(folder / "here", folder / "there");
  EXPECT_THAT(Unwrap(corpus("there").Open()).Resume(state), IsOk());
}

}  // namespace
}  // namespace shapeline::testing
