#include "shapeline/io/decode_csv.h"

#include <cmath>

#include "shapeline/base/fast_paths.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

class CsvTables : public ::testing::Test {
 protected:
  using enum MissingPolicy;

  Dataset Table(std::string_view bytes,
                const DecodeCsvOptions& options = {}) const {
    return Decoded(folder.Write("t.csv", bytes), DecodeCsv(options));
  }

  PlainField Values(std::string_view bytes,
                    const DecodeCsvOptions& options = {}) const {
    const PlainField fast = ReadRows(Table(bytes, options)).at(0).fields.at(0);
    const internal::WithoutFastPaths slow;
    EXPECT_EQ(ReadRows(Table(bytes, options)).at(0).fields.at(0), fast)
        << bytes;
    return fast;
  }

  const PlainField three_rows = {{3, 2}, {1, -2.5, 300, 0.125, 5, 6}};
  const TempFolder folder;
};

TEST_F(CsvTables, GiveTheSameNumbersHoweverTheyWereSaved) {
  for (const char* saved :
       {"a,b\n1,-2.5\n300,0.125\n5,6\n",
        "\xEF\xBB\xBF\r\na;b\r\n1.0;-2.50\r\n3e2;.125\r\n\r\n+5;006\r\n;\r\n",
        "a\tb\t\n1\t-2.5\t\n300\t0.125\t\n5\t6\t",
        "\"a;x\",\"b\"\n\"1\",-2.5\n 300 , \"0.125\"\n\"a;x\",\"b\"\n5,6",
        "a|b\n1|-2.5\n300|0.125\n5|6\n"}) {
    EXPECT_EQ(Values(saved), three_rows) << saved;
  }
  for (const char* saved :
       {"1,-2.5\n300,0.125\n5,6\n", "1,-2.5,\n300,0.125,\n5,6,\n",
        "  1  -2.5\n300 \t1.25e-01\n5 6 \n"}) {
    EXPECT_EQ(Values(saved, {.width = 2, .header = false}), three_rows)
        << saved;
  }
  EXPECT_EQ(Values("1;-2,5\n300;0,125\n5;6\n",
                   {.header = false, .decimal_comma = true}),
            three_rows);
  EXPECT_EQ(Values("# from a logger\n0 1\n1 -2.5\n300 0.125\n5 6\n",
                   {.header = true, .delimiter = ' ', .skip_lines = 1}),
            three_rows);
  EXPECT_EQ(Values("x\n1,5\n", {.decimal_comma = true}),
            (PlainField{{1, 1}, {1.5}}));
}

TEST_F(CsvTables, ReadTheChosenColumnsInTheirOrder) {
  const std::string rows =
      "Time,Speed "
      "Y,note,x\n12:00,-2.5,\"a,\nb\",1\n12:01,0.125,,300\n12:02,6,\"7,8\",5\n";
  EXPECT_EQ(Values("A title\n" + rows, {.columns = {"x", "speed_y"}}),
            three_rows);
  EXPECT_EQ(Values(rows, {.positions = {3, 1}}), three_rows);
  EXPECT_THAT(Table(rows, {.columns = {"x", "z"}}).Open(),
              FailsWith("t.csv", "\"z\", but found none"));
  EXPECT_THAT(Table(rows, {.positions = {4}}).Open(),
              FailsWith("expected 5 columns, but found 4"));
  EXPECT_THAT(Table(rows).Open(), FailsWith("line 2, column 1 (\"Time\")",
                                            "\"12:00\"", "`columns`"));
  EXPECT_THAT(Table(rows + "Total,3.625,,306\n", {.columns = {"x"}}).Open(),
              FailsWith("line 6", "totals"));
}

TEST_F(CsvTables, CountEachOrderOfColumnsUnlessTheyAreNamed) {
  folder.Write("1.csv", "x,y\n1,2\n");
  folder.Write("2.csv", "x;y\n1;2\n");
  folder.Write("3.csv", "y,x\n2,1\n");
  const auto report = [&](const DecodeCsvOptions& options) {
    return ReportAfterEpoch(
        ListFiles(folder.path()).Map("path", DecodeCsv(options)));
  };
  EXPECT_EQ(report({}).Total(R"(files with the columns "x", "y")"), 2);
  EXPECT_EQ(report({}).Total(R"(files with the columns "y", "x")"), 1);
  EXPECT_TRUE(report({.columns = {"x", "y"}}).counts.empty());
}

TEST_F(CsvTables, FollowThePolicyForMissingCells) {
  const std::string rows = "a,b\n1,2\n3,\nNaN,4\n,\n5,6\n,\n";
  EXPECT_THAT(Table(rows).Open(),
              FailsWith("t.csv", "line 3, column 2 (\"b\"): the cell is empty",
                        "`missing`"));
  EXPECT_EQ(Values(rows, {.missing = kFill, .fill = -1}),
            (PlainField{{5, 2}, {1, 2, 3, -1, -1, 4, -1, -1, 5, 6}}));
  EXPECT_EQ(Values(rows, {.missing = kPrevious}),
            (PlainField{{5, 2}, {1, 2, 3, 2, 3, 4, 3, 4, 5, 6}}));
  EXPECT_EQ(Values(rows, {.missing = kDropRow}),
            (PlainField{{2, 2}, {1, 2, 5, 6}}));
  const Report report = ReportAfterEpoch(Table(rows, {.missing = kFill}));
  EXPECT_EQ(report.Total("missing cells filled"), 4);
  EXPECT_EQ(report.Total("empty rows left out"), 1);
  EXPECT_EQ(ReportAfterEpoch(Table(rows, {.missing = kDropRow}))
                .Total("rows with missing cells left out"),
            3);
  EXPECT_EQ(Values("a\n1\n\n2\n\n", {.missing = kFill}),
            (PlainField{{3, 1}, {1, 0, 2}}));
  EXPECT_TRUE(
      std::isnan(ReadRows(Table("a\nNA\n", {.missing = kFill, .fill = NAN}))
                     .at(0)
                     .fields[0]
                     .numbers.at(0)));
  EXPECT_THAT(Table("a,b\n1,?\n", {.missing = kPrevious}).Open(),
              FailsWith("line 2, column 2", "no previous"));
  EXPECT_THAT(Table("a,b\n1,\n", {.missing = kDropRow}).Open(),
              FailsWith("every row"));
}

TEST_F(CsvTables, NameWhatWouldBeMisread) {
  const auto open = [&](std::string_view bytes) {
    return Table(bytes, {.missing = kFill}).Open();
  };
  EXPECT_THAT(open("1,2\n3,4\n"), FailsWith("line 1", "`header`"));
  EXPECT_THAT(open("1 2\n"), FailsWith("line 1", "`header`"));
  EXPECT_THAT(open(",a\n0,4\n"), FailsWith("column 1 has no name"));
  EXPECT_THAT(open("a,b\n1,2\n3\n"), FailsWith("line 3: expected 2 cells"));
  EXPECT_THAT(open("a,b\n1,2\n1,234,5\n"), FailsWith("line 3", "found 3"));
  EXPECT_THAT(open("a;b\n1;2\n1,5;2\n"),
              FailsWith("line 3, column 1", "`decimal_comma`"));
  EXPECT_THAT(open("a,b\n1,2\n1,\"2\n"), FailsWith("line 3", "not closed"));
  EXPECT_THAT(Table("Title,\n,\na,b\n1,2\n").Open(), FailsWith("`skip_lines`"));
  EXPECT_THAT(Table("Title\na,b\n1,2\n").Open(),
              FailsWith("below the header \"Title\"", "`skip_lines`"));
  EXPECT_THAT(Table("1,2,\n", {.header = false}).Open(),
              FailsWith("column 3", "`width`"));
  EXPECT_THAT(open("a,b\n"), FailsWith("no rows"));
  for (const std::string cell : {"inf", "1e39", "2%", "1 000", "1e", "true"}) {
    EXPECT_THAT(open("a,b\n1,2\n3," + cell),
                FailsWith("line 3, column 2", cell));
  }
  EXPECT_THAT(Table("a,b\n1,2\n", {.width = 3}).Open(),
              FailsWith("expected 3 columns"));
  EXPECT_THAT(Table("a,b\n1,2\n", {.limits = {.text_bytes = 7}}).Open(),
              FailsWith("`limits.text_bytes`"));
  const auto rounded = [&](std::string_view bytes) {
    return ReportAfterEpoch(Table(bytes))
        .Total("files with numbers that lost digits as f32");
  };
  EXPECT_EQ(rounded("t\n1\n1700000001\n1700000002\n"), 1);
  EXPECT_EQ(rounded("t\n1\n0.1\n1700000000\n"), 0);
}

TEST_F(CsvTables, AreMeasuredAndBatched) {
  folder.Write("all/0.csv", "a,b\n1,2\n3,4\n");
  folder.Write("all/1.csv", "b,a\n6,5\n");
  const Dataset data =
      Decoded(folder / "all", DecodeCsv({.columns = {"a", "b"}}));
  Loader loader = Unwrap(data.Open());
  EXPECT_EQ(loader.spec().fields[0].ToString(), "x: f32[rows<=2, 2]");
  EXPECT_TRUE(CheckDataset(data.Shuffle().Batch(2),
                           {.records = Records{{"0", {{{2, 2}, {1, 2, 3, 4}}}},
                                               {"1", {{{1, 2}, {5, 6}}}}}}));
  EXPECT_FALSE(
      Unwrap(Decoded(folder / "all", DecodeCsv({.columns = {"b", "a"}})).Open())
          .Resume(loader.state())
          .ok());
  folder.Write("all/1.csv", "b,a\n6,5\n8,7\n");
  EXPECT_THAT(ReadEpoch(loader), FailsWith("1.csv", "has changed"));
}

TEST_F(CsvTables, RefuseOptionsThatCannotWork) {
  EXPECT_THAT(Table("", {.columns = {"a"}, .width = 1}),
              FailsWith("just one of"));
  EXPECT_THAT(Table("", {.columns = {"a"}, .header = false}),
              FailsWith("`positions`"));
  EXPECT_THAT(Table("", {.positions = {1, 1}}), FailsWith("twice"));
  EXPECT_THAT(Table("", {.positions = {-1}}), FailsWith("negative"));
  EXPECT_THAT(Table("", {.delimiter = '.'}), FailsWith("`delimiter`"));
  EXPECT_THAT(Table("", {.fill = 1}), FailsWith("kFill"));
}

}  // namespace
}  // namespace shapeline::testing
