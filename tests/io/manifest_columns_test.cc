// Defaults, lists, and the JSON that manifests come in.
#include "shapeline/io/read_manifest.h"
#include "shapeline/ops/slice.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

class ManifestColumns : public ::testing::Test {
 protected:
  using enum ColumnType;

  Dataset Manifest(std::string_view bytes,
                   const std::vector<ManifestColumn>& columns) const {
    return ReadManifest(folder.Write("m.json", bytes), {.columns = columns});
  }

  static PlainField Text(const std::string& text) {
    return {.strings = {text}};
  }

  const TempFolder folder;
};

TEST_F(ManifestColumns, TakeTheirDefaultWhereAbsentEmptyOrNull) {
  const std::vector<ManifestColumn> columns = {
      {"id"},
      {.name = "offset", .type = kNumber, .default_value = "0.5"},
      {.name = "lang", .default_value = "en"}};
  const Records expected = {
      {"0", {Text("a"), PlainField::Scalar(2), Text("en")}},
      {"1", {Text("b"), PlainField::Scalar(0.5), Text("en")}}};
  for (const char* saved :
       {"A title\nid,offset\na,2\nb,\n", "lang;id;offset\n;a;2\n;b;\n",
        "{\"id\": \"a\", \"offset\": 2, \"lang\": null}\n{\"id\": \"b\"}",
        "{\"id\": \"a\", \"offset\": 2}\n{\"id\": \"b\", \"offset\": NaN}"}) {
    EXPECT_EQ(ReadRows(Manifest(saved, columns)), expected) << saved;
    const Report report = ReportAfterEpoch(Manifest(saved, columns));
    EXPECT_EQ(report.Total("rows with the default for \"offset\""), 1);
    EXPECT_EQ(report.Total("rows with the default for \"lang\""), 2);
  }
  EXPECT_THAT(Manifest("id,offset\na,soon\nb\n", columns).Open(),
              FailsWith("2 bad records", "\"soon\"", "expected 2 cells"));
  EXPECT_THAT(
      Manifest(R"({"id": 1, "x": null, "offset": Infinity})", columns).Open(),
      FailsWith("\"offset\"", "found Infinity"));
  EXPECT_THAT(Manifest("a,b\n1,2\n", {columns[2]}).Open(),
              FailsWith("line 1", "none of the columns"));
  EXPECT_THAT(
      Manifest("", {{.name = "n", .type = kInteger, .default_value = "x"}}),
      FailsWith("column \"n\"", "`default_value`", "whole number"));
  EXPECT_THAT(ReadManifest("m", {.columns = columns, .key = "lang"}),
              FailsWith("`key`", "`default_value`"));
}

TEST_F(ManifestColumns, IndexIntoJsonLists) {
  const std::string cuts =
      R"({"parts": [{"text": "a", "at": [[1, 2], [3, 4]]}, {"text": "b"}], "z": 1})"
      "\n"
      R"({"z": 2, "Parts": [{"at": [[], [5]], "text": "c"}]})";
  EXPECT_EQ(
      ReadRows(Manifest(cuts, {{"parts.0.text"},
                               {.name = "parts.1.text", .default_value = ""},
                               {"parts.0.at.1.0", kInteger},
                               {"parts.0.at.1", kIntegerList},
                               {"z"}})),
      (Records{{"0",
                {Text("a"), Text("b"), PlainField::Scalar(3),
                 PlainField::Sequence({3, 4}), Text("1")}},
               {"1",
                {Text("c"), Text(""), PlainField::Scalar(5),
                 PlainField::Sequence({5}), Text("2")}}}));
  EXPECT_THAT(Manifest(cuts, {{"parts.1.text"}}).Open(),
              FailsWith("1 bad record:", "m.json:2",
                        "\"parts.1.text\", but found none"));
}

TEST_F(ManifestColumns, HoldListsOfNumbers) {
  const std::vector<ManifestColumn> columns = {{"ids", kIntegerList},
                                               {"x", kNumberList}};
  const Records expected = {
      {"0",
       {PlainField::Sequence({1, -2, 5000000000}),
        PlainField::Sequence({0.5})}},
      {"1", {PlainField::Sequence({}), PlainField::Sequence({1, 2000})}}};
  for (const char* saved :
       {"{\"ids\": [1, -2, 5000000000], \"x\": [\"0.5\"]}\n{\"ids\": [], "
        "\"x\": "
        "[1, 2e3]}",
        "ids,x\n\"[1, -2, 5000000000]\",[0.5]\n[],\"[1.0, 2000.0]\"\n",
        "ids,x\n\"[ 1 -2\n 5000000000]\",[0.5]\n[],[1. 2.e+03]\n",
        "ids\tx\n1 -2  5000000000\t0.5\n\t1 2000\n"}) {
    EXPECT_EQ(ReadRows(Manifest(saved, columns)), expected) << saved;
  }
  const Dataset data = ReadManifest(folder / "m.json", {.columns = columns});
  EXPECT_EQ(Unwrap(data.Open()).spec().fields[0].ToString(),
            "ids: i64[length<=3]");
  EXPECT_TRUE(CheckDataset(data.Shuffle().Batch(2), {.records = expected}));
  EXPECT_EQ(ReadRows(data.Take(1).Map("ids", Slice({.begin = 1, .end = 2})))
                .at(0)
                .fields[0],
            PlainField::Sequence({-2}));
  EXPECT_EQ(
      ReadRows(ReadManifest(folder.Write("de", "x;y\n1,5 2;\n"),
                            {.columns = {columns[1]}, .decimal_comma = true}))
          .at(0)
          .fields[0],
      PlainField::Sequence({1.5, 2}));
}

TEST_F(ManifestColumns, NameTheElementThatDoesNotFit) {
  const ManifestColumn ids = {
      .name = "a", .type = kIntegerList, .range = ValueRange{0, 9}};
  EXPECT_THAT(Manifest("{\"a\": [1, 1.5]}\n{\"a\": [9]}\n{\"a\": [1, [2]]}\n"
                       "{\"a\": [1, 2, NaN]}\n{\"a\": 1}\n{\"a\": [\"1 2\"]}",
                       {ids})
                  .Open(),
              FailsWith("6 bad records", "element 1: expected a whole number",
                        "element 0: 9 is outside", "element 1 is a list",
                        "element 2 is NaN", "list of numbers, but found 1",
                        "element 0 is \"1 2\""));
  EXPECT_THAT(
      Manifest("a\tb\n1,5\t\n[1 2 ... 8]\t\n[1,,2]\t\n[1, 2\t\n", {ids}).Open(),
      FailsWith("4 bad records", "`decimal_comma`", "\"...\""));
}

TEST_F(ManifestColumns, ComeFromAJsonListOfObjects) {
  const std::vector<ManifestColumn> columns = {{"t"}};
  const Records expected = {{"0", {Text("a\"],\\")}}, {"1", {Text("{")}}};
  for (const char* saved : {R"([{"t": "a\"],\\", "u": [1, {}]}, {"t": "{"}])",
                            "\n[\n  {\n    \"t\": \"a\\\"],\\\\\"\n  },\n  {\n "
                            "   \"t\": \"{\"\n  }\n]\n\n"}) {
    EXPECT_EQ(ReadRows(Manifest(saved, columns)), expected) << saved;
  }
  const auto open = [&](std::string_view bytes) {
    return Manifest(bytes, columns).Open();
  };
  EXPECT_THAT(open("[\n{\"t\": 1},\n{\n\"u\": 1}]"),
              FailsWith("1 bad record:", "m.json:3"));
  EXPECT_THAT(open("[{\"t\": 1},\n{\"t\": 2}"),
              FailsWith("m.json", "truncated"));
  EXPECT_THAT(open("[{\"t\": 1}]\n[{\"t\": 2}]"),
              FailsWith("line 2: more follows"));
  EXPECT_THAT(open("[\n{\"t\": 1}\n{\"t\": 2}]"),
              FailsWith("element at line 2", "syntax error"));
  EXPECT_THAT(open("[[1, 2]]"),
              FailsWith("expected a JSON object, but found a list"));
  EXPECT_THAT(open("// made today\n[\n{\n\"t\": 1}]"),
              FailsWith("line 2 is JSON, but line 1"));
  EXPECT_THAT(open("[]"), FailsWith("no rows"));
  EXPECT_EQ(ReadRows(Manifest("[u],t\n1,x\n", columns)).at(0).fields[0],
            Text("x"));
}

}  // namespace
}  // namespace shapeline::testing
