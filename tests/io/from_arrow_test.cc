#include "shapeline/io/from_arrow.h"

#include <numeric>
#include <thread>

#include "shapeline/io/read_text.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/frame.h"
#include "shapeline/testing/matchers.h"
#include "tests/data_test_util.h"
#include "tests/io/arrow_tables.h"

namespace shapeline::testing {
namespace {

using Arrow = TestArray;
using Cells = std::vector<PlainField>;

Arrow Ints(const std::vector<int32_t>& values) {
  return Arrow::Numbers("i", values);
}

Arrow CountingArray(int count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return Ints(values);
}

Dataset FromChunks(const std::vector<Arrow>& chunks,
                   const FromArrowOptions& options = {}) {
  ArrowArrayStream stream = StreamOf(chunks);
  return FromArrow(&stream, options);
}

// A table whose one column is "x".
Dataset FromColumn(const Arrow& values, ArrowColumn column = {}) {
  column.name = "x";
  return FromChunks({Arrow::Struct({values.Named("x")})},
                    {.columns = {column}});
}

Cells CellsOf(const Dataset& data, size_t field = 0) {
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
  Cells cells;
  for (const PlainRecord& row : ReadRows(data.Batch(3))) {
    cells.push_back(row.fields.at(field));
  }
  return cells;
}

Cells NumberCells(const std::vector<double>& values) {
  Cells cells;
  for (const double value : values) cells.push_back(PlainField::Scalar(value));
  return cells;
}

Cells TextCells(const Strings& texts) {
  Cells cells;
  for (const std::string& text : texts) cells.push_back({{}, {}, {text}});
  return cells;
}

Cells ListCells(const std::vector<std::vector<double>>& lists) {
  Cells cells;
  for (const auto& list : lists) cells.push_back(PlainField::Sequence(list));
  return cells;
}

// As Hugging Face stores audio.
Arrow SpeechTable() {
  return Arrow::Struct(
      {Arrow::Struct({Arrow::Texts("z", {"ab", "junk", "c", "junk"})
                          .Valid({true, false, true, true})
                          .Named("bytes"),
                      Arrow::Texts("u", {"", "b.wav", "c.wav", "junk"})
                          .Valid({false, true, true, true})
                          .Named("path")})
           .Valid({true, true, true, false})
           .Named("audio"),
       Ints({5, 6, 7, 8}).Named("label")});
}

TEST(FromArrow, ReadsChunksThatAreSlicedOrEmpty) {
  const Arrow table = Arrow::Struct(
      {CountingArray(9).Slice(2, 7).Named("n"),
       Arrow::Texts("u", {"a", "", "c", "d", "e", "f", "g"}).Named("text"),
       Arrow::List({0, 0, 1, 1, 3, 4, 4, 6, 7}, CountingArray(9).Slice(1, 8))
           .Slice(1, 7)
           .Named("ids")});
  const Dataset data =
      FromChunks({table.Slice(0, 0), table.Slice(0, 2), table.Slice(2, 0),
                  table.Slice(2, 1), table.Slice(5, 2), table.Slice(7, 0)});
  EXPECT_THAT(data, HasSpec("n: i32[]\ntext: string[]\nids: i32[length]"));
  const auto row = [](const char* key, double n, const char* text,
                      const std::vector<double>& ids) {
    return PlainRecord{
        key,
        {PlainField::Scalar(n), {{}, {}, {text}}, PlainField::Sequence(ids)}};
  };
  EXPECT_TRUE(CheckDataset(
      data.Shuffle().Batch(2),
      {.records = Records{row("0", 2, "a", {1}), row("1", 3, "", {}),
                          row("2", 4, "c", {2, 3}), row("3", 7, "f", {5, 6}),
                          row("4", 8, "g", {7})}}));
}

TEST(FromArrow, KeepsNumberTypes) {
  const auto expect = []<typename T>(const char* format, T value) {
    const Dataset data = FromColumn(Arrow::Numbers<T>(format, {T(1), value}));
    EXPECT_THAT(data, HasField<T>("x"));
    EXPECT_EQ(CellsOf(data), NumberCells({1, static_cast<double>(value)}));
  };
  expect("c", int8_t{-128});
  expect("C", uint8_t{255});
  expect("s", int16_t{-300});
  expect("S", uint16_t{65535});
  expect("i", int32_t{-70000});
  expect("I", uint32_t{4000000000});
  expect("l", -(int64_t{1} << 40));
  expect("L", uint64_t{1} << 63);
  expect("f", 0.5F);
  const Dataset half = FromColumn(Arrow::Numbers<uint16_t>("e", {0x3800}));
  EXPECT_THAT(half, HasField<Float16>("x"));
  EXPECT_EQ(CellsOf(half), NumberCells({0.5}));
}

TEST(FromArrow, UnpacksBooleans) {
  const Arrow bits = Arrow::Bools({true, true, true, true, true, true, true,
                                   false, true, false})
                         .Slice(6, 4);
  EXPECT_THAT(FromColumn(bits), HasField<bool>("x"));
  EXPECT_EQ(CellsOf(FromColumn(bits)), NumberCells({1, 0, 1, 0}));
  EXPECT_EQ(
      CellsOf(FromColumn(Arrow::List({0, 1, 4}, bits), {.dtype = DType::kF32})),
      ListCells({{1}, {0, 1, 0}}));
}

TEST(FromArrow, ConvertsOnlyWhenAsked) {
  const Arrow doubles = Arrow::Numbers<double>("g", {0.25, 1e300});
  EXPECT_THAT(FromColumn(doubles),
              FailsWith("\"x\"", "float64", "`dtype` f32"));
  const Dataset floats = FromColumn(doubles, {.dtype = DType::kF32});
  EXPECT_THAT(floats.Open(), FailsWith("column \"x\", row 1", "1e+300"));
  EXPECT_EQ(ReportAfterEpoch(floats, {.skip_bad = 1})
                .Total("columns converted to the declared type"),
            1);
  const Arrow times = Arrow::Numbers<int64_t>("tsu:UTC", {7});
  EXPECT_THAT(FromColumn(times), FailsWith("timestamp[us]", "`dtype` i64"));
  EXPECT_EQ(CellsOf(FromColumn(times, {.dtype = DType::kI64})),
            NumberCells({7}));
  const Arrow decimals =
      Arrow::Numbers<int64_t>("d:9,2", {150, 0, -25, -1}).Slice(0, 2);
  EXPECT_EQ(CellsOf(FromColumn(decimals, {.dtype = DType::kF32})),
            NumberCells({1.5, -0.25}));
  EXPECT_THAT(FromColumn(decimals, {.dtype = DType::kI64}), FailsWith("scale"));
  EXPECT_THAT(TryBatches(FromColumn(Arrow::List({0, 2}, Ints({1, 300})),
                                    {.dtype = DType::kU8})),
              FailsWith("column \"x\", row 0", "value 1 is 300"));
}

TEST(FromArrow, ReadsEveryLayoutOfText) {
  const Strings texts = {"x", "twelve bytes", "", "thirteen bytes", "y"};
  std::vector<LoaderState> states;
  for (const Arrow& array :
       {Arrow::Texts("u", texts), Arrow::Texts<int64_t>("U", texts),
        Arrow::Views("vu", texts),
        Arrow::Numbers<uint8_t>("C", {0, 1, 2, 3, 4})
            .Into(Arrow::Views("vu", texts))}) {
    const Dataset data = FromColumn(array.Slice(1, 3));
    EXPECT_EQ(CellsOf(data), TextCells({texts[1], "", texts[3]}));
    states.push_back(Unwrap(data.Open()).state());
  }
  EXPECT_THAT(states, Each(states[0]));
  for (const Arrow& array :
       {Arrow::Texts("z", {"ab", ""}), Arrow::Texts<int64_t>("Z", {"ab", ""}),
        Arrow::Views("vz", {"ab", ""})}) {
    EXPECT_THAT(FromColumn(array), HasSpec("x: u8[bytes]"));
    EXPECT_EQ(CellsOf(FromColumn(array)), ListCells({{'a', 'b'}, {}}));
    EXPECT_EQ(CellsOf(FromColumn(array, {.dtype = DType::kString})),
              TextCells({"ab", ""}));
  }
  const Dataset fixed = FromColumn(Arrow{"w:2", 3, {"", "abcdef"}}.Slice(1, 1));
  EXPECT_THAT(fixed, HasSpec("x: u8[2]"));
  EXPECT_EQ(CellsOf(fixed), ListCells({{'c', 'd'}}));
}

TEST(FromArrow, ReadsEveryLayoutOfLists) {
  const Cells wanted = ListCells({{2, 3}, {}, {4}});
  EXPECT_EQ(
      CellsOf(FromColumn(Arrow::List<int64_t>({2, 4, 4, 5}, CountingArray(6)))),
      wanted);
  const Arrow view = {
      "+vl",
      3,
      {"", BytesOf<int32_t>({1, 0, 0}), BytesOf<int32_t>({2, 0, 1})},
      {Ints({4, 2, 3})}};
  EXPECT_EQ(CellsOf(FromColumn(view)), wanted);
  const Arrow runs = {"+r", 6, {}, {Ints({2, 3, 6}), Ints({7, 8, 9})}};
  EXPECT_EQ(CellsOf(FromColumn(runs.Slice(1, 4))), NumberCells({7, 8, 9, 9}));
  EXPECT_EQ(
      CellsOf(FromColumn(Arrow::List(
          {0, 2, 3}, Ints({1, 0, 1}).Into(Arrow::Texts("u", {"a", "b"}))))),
      (Cells{{{2}, {}, {"b", "a"}}, {{1}, {}, {"b"}}}));
}

TEST(FromArrow, NestsLists) {
  const Cells wanted = {{{2, 2}, {2, 3, 4, 5}}, {{1, 2}, {6, 7}}};
  const Dataset fixed = FromColumn(Arrow::List(
      {0, 2, 3}, Arrow::FixedList(2, CountingArray(8)).Slice(1, 3)));
  EXPECT_THAT(fixed, HasSpec("x: i32[length, 2]"));
  EXPECT_EQ(CellsOf(fixed), wanted);
  const Arrow nested =
      Arrow::List({0, 2, 3}, Arrow::List({2, 4, 6, 8}, CountingArray(8)));
  EXPECT_THAT(FromColumn(nested), HasSpec("x: i32[length, axis1]"));
  EXPECT_EQ(CellsOf(FromColumn(nested)), wanted);
  const Dataset declared =
      FromColumn(nested, {.dtype = DType::kI64, .shape = Shape{kAny, 2}});
  EXPECT_THAT(declared, HasSpec("x: i64[length, 2]"));
  EXPECT_EQ(CellsOf(declared), wanted);
  EXPECT_THAT(FromColumn(nested, {.shape = Shape{kAny, 3}}).Open(),
              FailsWith("row 0", "length 2 along axis 1", "[any, 3]"));
  EXPECT_THAT(FromColumn(nested, {.shape = Shape{1, 2}, .pad = true}).Open(),
              FailsWith("1 bad record", "length 2 along axis 0"));
  EXPECT_THAT(FromColumn(nested, {.shape = Shape{4}}), FailsWith("2 axes"));
}

TEST(FromArrow, PadsRaggedListsOnlyWhenAsked) {
  const Arrow ragged =
      Arrow::List({0, 2, 2, 3}, Arrow::List({1, 2, 5, 6}, CountingArray(6)));
  EXPECT_THAT(FromColumn(ragged).Open(),
              FailsWith("column \"x\", row 0", "from 1 to 3", "`pad`"));
  const Dataset padded = FromColumn(ragged, {.pad = true});
  EXPECT_EQ(CellsOf(padded),
            (Cells{{{2, 3}, {1, 0, 0, 2, 3, 4}}, {{0, 0}}, {{1, 1}, {5}}}));
  EXPECT_EQ(ReportAfterEpoch(padded).Total("rows with short lists padded"), 1);
  EXPECT_EQ(
      CellsOf(padded.Take(1).Map("x", CenterCrop({.height = 2, .width = 1}))),
      (Cells{{{2, 1}, {0, 3}}}));
}

TEST(FromArrow, MembersOfAListOfStructsShareItsLength) {
  const Dataset data = FromColumn(
      Arrow::List({0, 1, 3}, Arrow::Struct({CountingArray(4).Named("a"),
                                            Ints({9, 8, 7, 6}).Named("b")})
                                 .Slice(1, 3)),
      {.field = "y"});
  EXPECT_THAT(data, HasSpec("y.a: i32[length]\ny.b: i32[length]"));
  EXPECT_TRUE(
      data.spec().fields[0].axes[0].SameAs(data.spec().fields[1].axes[0]));
  EXPECT_EQ(CellsOf(data, 1), ListCells({{8}, {7, 6}}));
}

TEST(FromArrow, GivesWindows) {
  const Arrow lists = Arrow::List({0, 5, 9}, CountingArray(9));
  for (const DType dtype : {DType::kI32, DType::kF32}) {
    EXPECT_EQ(CellsOf(FromColumn(lists, {.dtype = dtype})
                          .Map("x", Frame({.length = 2}))
                          .Unbatch()),
              ListCells({{0, 1}, {2, 3}, {5, 6}, {7, 8}}));
  }
  EXPECT_EQ(CellsOf(FromColumn(Arrow::Texts("z", {"abc"}))
                        .Map("x", CenterCrop({.length = 1}))),
            ListCells({{'b'}}));
}

TEST(FromArrow, HandsOpsArrowsOwnMemory) {
  const auto expect = []<typename T>(const Arrow& column, T) {
    const auto log = std::make_shared<StreamLog>();
    ArrowArrayStream stream = StreamOf({column}, log);
    const auto in_place = [log](View<const T, kAny> values) {
      return int32_t{values.data() == log->last_buffer};
    };
    EXPECT_EQ(CellsOf(FromArrow(&stream).Map("value", in_place)),
              NumberCells({1}));
  };
  expect(Arrow::Texts("z", {"some bytes"}), uint8_t{});
  expect(Arrow::List({0, 3}, CountingArray(3)), int32_t{});
}

TEST(FromArrow, NullsFollowThePolicy) {
  const auto with = [](const FromArrowOptions& options) {
    return FromChunks({SpeechTable()}, options);
  };
  EXPECT_THAT(with({}), HasSpec("audio.bytes: u8[bytes]\naudio.path: "
                                "string[]\nlabel: i32[]"));
  EXPECT_THAT(with({}).Open(),
              FailsWith("3 bad records", "column \"audio.path\", row 0",
                        "column \"audio.bytes\", row 1", "null", "`nulls`"));
  EXPECT_THAT(ReadKeys(with({}), {.skip_bad = 3}), ElementsAre("2"));
  EXPECT_THAT(ReadKeys(with({.columns = {{"label"}}})),
              ElementsAre("0", "1", "2", "3"));

  const Dataset dropped =
      with({.columns = {{"audio.bytes", "audio"}}, .nulls = NullPolicy::kDrop});
  EXPECT_THAT(dropped, HasSpec("audio: u8[bytes]"));
  EXPECT_THAT(ReadKeys(dropped), ElementsAre("0", "2"));
  EXPECT_EQ(ReportAfterEpoch(dropped).Total("rows with nulls dropped"), 2);

  const Dataset filled = with({.nulls = NullPolicy::kFill});
  EXPECT_EQ(CellsOf(filled), ListCells({{'a', 'b'}, {}, {'c'}, {}}));
  EXPECT_EQ(CellsOf(filled, 1), TextCells({"", "b.wav", "c.wav", ""}));
  EXPECT_EQ(ReportAfterEpoch(filled).Total("rows with nulls filled"), 3);

  EXPECT_THAT(ReadKeys(with({.columns = {{.name = "audio.bytes"},
                                         {.name = "audio.path",
                                          .nulls = NullPolicy::kDrop}}}),
                       {.skip_bad = 1}),
              ElementsAre("2"));
}

TEST(FromArrow, FindsNullsAtAnyDepth) {
  std::vector<bool> valid(40, true);
  valid[29] = false;
  const Arrow lists =
      Arrow::List({0, 20, 27, 39}, CountingArray(40).Valid(valid).Slice(1, 39));
  EXPECT_THAT(FromColumn(lists).Open(), FailsWith("1 bad record", "row 2"));
  EXPECT_EQ(
      CellsOf(FromColumn(lists, {.nulls = NullPolicy::kFill}))[2].numbers[1],
      0);
  EXPECT_EQ(CellsOf(FromColumn(
                Arrow::FixedList(2, Ints({1, 2, 3, 4})).Valid({false, true}),
                {.nulls = NullPolicy::kFill})),
            ListCells({{0, 0}, {3, 4}}));
  EXPECT_THAT(
      FromColumn(Ints({0, 1}).Into(Ints({5, 6}).Valid({true, false}))).Open(),
      FailsWith("1 bad record", "row 1"));
  const Arrow nothing = {"n", 2};
  EXPECT_THAT(FromColumn(nothing), FailsWith("only nulls", "`dtype`"));
  EXPECT_EQ(CellsOf(FromColumn(
                nothing, {.dtype = DType::kI32, .nulls = NullPolicy::kFill})),
            NumberCells({0, 0}));
}

TEST(FromArrow, ChecksRanges) {
  const ArrowColumn digits = {.range = ValueRange{0, 10}};
  EXPECT_THAT(FromColumn(Ints({1}), digits), HasSpec("x: i32[] in [0, 10)"));
  EXPECT_THAT(FromColumn(Ints({1, 10}), digits).Open(),
              FailsWith("row 1", "10 is outside"));
  const Dataset lists = FromColumn(Arrow::FixedList(2, Ints({1, 10})), digits);
  EXPECT_THAT(TryBatches(lists.Batch(1)), FailsWith("row 0", "10 is outside"));
  EXPECT_THAT(
      TryBatches(lists.Map("x", [](View<const int32_t, 2> x) { return x(1); })),
      FailsWith("row 0", "10 is outside"));
  EXPECT_THAT(FromColumn(Ints({1}), {.nulls = NullPolicy::kFill,
                                     .range = ValueRange{1, 2}}),
              FailsWith("outside its `range`"));
}

TEST(FromArrow, TakesKeysFromAColumn) {
  const auto keyed = [](const Arrow& keys) {
    return FromChunks(
        {Arrow::Struct({keys.Named("id"), CountingArray(3).Named("x")})},
        {.columns = {{"x"}}, .key = "id"});
  };
  const Dataset named = keyed(Arrow::Views("vu", {"b", "a.b", "c"}));
  EXPECT_THAT(ReadKeys(named), ElementsAre("b", "a.b", "c"));
  EXPECT_TRUE(CheckDataset(named.Shuffle().Batch(2)));
  EXPECT_THAT(ReadKeys(keyed(Ints({-1, 70, 0}))), ElementsAre("-1", "70", "0"));
  EXPECT_THAT(ReadKeys(keyed(Arrow::Numbers<uint64_t>("L", {~uint64_t{0}}))),
              ElementsAre("18446744073709551615"));
  EXPECT_THAT(keyed(Arrow::Texts("u", {"a", "b", "a"})).Open(),
              FailsWith("1 repeat", "rows 0 and 2: \"a\""));
  EXPECT_THAT(
      keyed(Arrow::Texts("u", {"", "b", "c"}).Valid({true, true, false}))
          .Open(),
      FailsWith("row 0: the key is empty", "row 2: the key is null"));
  EXPECT_THAT(keyed(Arrow::Numbers<float>("f", {1})),
              FailsWith("`key`", "string or integer"));
}

TEST(FromArrow, OpensPathsFromTheRoot) {
  const TempFolder folder;
  folder.Write("a.txt", "near");
  const std::string far = folder.Write("far/b.txt", "far");
  const Arrow paths = Arrow::Texts("u", {"a.txt", far}).Named("file");
  const Dataset files =
      FromChunks({paths}, {.columns = {{.name = "file", .path = true}},
                           .key = "file",
                           .root = folder.path()});
  EXPECT_EQ(CellsOf(files.Map("file", ReadText())), TextCells({"near", "far"}));
  EXPECT_THAT(ReadKeys(files), ElementsAre("a", folder / "far/b"));
  EXPECT_THAT(FirstBatch(files).sources(0), ElementsAre(folder / "a.txt"));
  EXPECT_EQ(CellsOf(FromChunks({Arrow::Texts("u", {"s3://b/a.wav"})},
                               {.columns = {{.name = "value", .path = true}},
                                .root = "root"})),
            TextCells({"s3://b/a.wav"}));
  EXPECT_THAT(FromColumn(Arrow::Texts("u", {"", std::string("a\0b", 3)}),
                         {.path = true})
                  .Open(),
              FailsWith("2 bad records", "expected a path"));
  EXPECT_THAT(FromColumn(Ints({1}), {.path = true}), FailsWith("`path`"));
}

TEST(FromArrow, NamesWhatItCannotRead) {
  const Arrow table =
      Arrow::Struct({Ints({1}).Named("a"), Arrow{"+ud:0", 1}.Named("either"),
                     Arrow{"?", 1}.Named("new")});
  EXPECT_THAT(FromChunks({table}),
              FailsWith("\"either\"", "dense_union", "`columns`"));
  EXPECT_THAT(FromChunks({table}, {.columns = {{"new"}}}),
              FailsWith("format \"?\""));
  EXPECT_EQ(CellsOf(FromChunks({table}, {.columns = {{"a"}}})),
            NumberCells({1}));
  EXPECT_THAT(FromChunks({table}, {.columns = {{"b"}}}),
              FailsWith("no column \"b\"", "\"a\", \"either\""));
  EXPECT_THAT(FromChunks({table}, {.columns = {{"a"}, {"a"}}}),
              FailsWith("two fields"));
  EXPECT_THAT(FromChunks({table.Slice(0, 0)}, {.columns = {{"a"}}}).Open(),
              FailsWith("no rows"));
  Arrow deep = Ints({1});
  for (int i = 0; i < 7; ++i) deep = Arrow::List({0, 1}, deep);
  EXPECT_THAT(FromColumn(deep), FailsWith("7 axes"));
}

TEST(FromArrow, RefusesDamagedArrays) {
  Arrow texts = Arrow::Texts("u", {"ab", "c"});
  texts.buffers[1] = BytesOf<int32_t>({0, 9, 3});
  Arrow views = Arrow::Views("vu", {"more than twelve"});
  views.buffers.back() = BytesOf<int64_t>({4});
  for (const Arrow& array :
       {texts, views, Arrow::List({0, 4}, CountingArray(3)),
        Arrow::List({-1, 2}, CountingArray(3)),
        Ints({3}).Into(CountingArray(3)),
        Arrow{"+r", 3, {}, {Ints({2}), Ints({7})}}}) {
    EXPECT_THAT(FromColumn(array).Open(), FailsWith("\"x\", row", "damaged"));
  }
  for (const Arrow& array :
       {Arrow{"i", 2, {""}}, Arrow{"i", 2, {"", ""}},
        Arrow::FixedList(2, CountingArray(4)).Slice(1, 2),
        Arrow::Struct({CountingArray(2).Named("a")}).Slice(0, 3)}) {
    EXPECT_THAT(FromColumn(array).Open(), FailsWith("do not fit the schema"));
  }
}

TEST(FromArrow, FingerprintsLengthsAndASample) {
  const auto table = [](int changed, const std::string& text) {
    Strings texts(1000, "same");
    texts[changed] = text;
    return Arrow::Texts("u", texts);
  };
  const auto state = [](const std::vector<Arrow>& chunks,
                        const std::string& version = "") {
    return Unwrap(FromChunks(chunks, {.version = version}).Open()).state();
  };
  const Arrow plain = table(0, "same");
  EXPECT_EQ(state({plain}), state({plain.Slice(0, 1), plain.Slice(1, 999)}));
  EXPECT_NE(state({plain}), state({table(1, "longer")}));
  EXPECT_NE(state({plain}), state({table(500, "else")}));
  EXPECT_NE(state({plain}), state({plain}, "2"));
  EXPECT_NE(state({Ints({1, 2})}), state({Ints({2, 1})}));

  // This change goes unread, so no measurement may be cached across it.
  ASSERT_EQ(state({table(1, "else")}), state({table(2, "else")}));
  const TempFolder cache;
  for (const int changed : {1, 2}) {
    const Dataset odd =
        FromChunks({table(changed, "else")})
            .Filter("value", [](const std::string& s) { return s == "else"; },
                    {.version = "1"});
    EXPECT_THAT(ReadKeys(odd, {.index_cache = cache.path()}),
                ElementsAre(std::to_string(changed)));
  }
}

class ArrowOwnership : public ::testing::Test {
 protected:
  ~ArrowOwnership() override {
    EXPECT_EQ(log->streams, 0);
    EXPECT_EQ(log->schemas, 0);
    EXPECT_EQ(log->arrays, 0);
  }

  Dataset Take(const FromArrowOptions& options = {}) const {
    const Arrow chunk = Arrow::Texts("u", {"a", "b", "c"});
    ArrowArrayStream stream = StreamOf(
        {chunk.Slice(0, 2), chunk.Slice(2, 0), chunk.Slice(2, 1)}, log);
    Dataset data = FromArrow(&stream, options);
    EXPECT_EQ(stream.release, nullptr);
    EXPECT_THAT(FromArrow(&stream), FailsWith("released"));
    return data;
  }

  const std::shared_ptr<StreamLog> log = std::make_shared<StreamLog>();
};

TEST_F(ArrowOwnership, BuildReadsOnlyTheSchema) {
  const Dataset data = Take();
  EXPECT_EQ(log->next_calls, 0);
  EXPECT_EQ(log->schemas, 0);
  EXPECT_EQ(log->streams, 1);
  EXPECT_THAT(FromArrow(nullptr), FailsWith("null"));
}

TEST_F(ArrowOwnership, LoadersShareOneReading) {
  const Dataset data = Take();
  std::thread other([&] { EXPECT_EQ(ReadRows(data).size(), 3); });
  EXPECT_EQ(ReadRows(data).size(), 3);
  other.join();
  EXPECT_EQ(log->next_calls, 4);
  EXPECT_EQ(log->streams, 0);
  EXPECT_EQ(log->arrays, 2);
}

TEST_F(ArrowOwnership, ABatchOutlivesItsDataset) {
  const Batch batch = FirstBatch(Take({.key = "value"}).Batch(3));
  EXPECT_THAT(batch.keys(), ElementsAre("a", "b", "c"));
}

TEST_F(ArrowOwnership, AFailedBuildReleasesTheStream) {
  const Dataset unknown = Take({.columns = {{"nothing"}}});
  EXPECT_THAT(unknown, FailsWith("no column"));
  log->fail_schema = true;
  const Dataset broken = Take();
  EXPECT_THAT(broken, FailsWith("FromArrow", "the producer broke"));
  EXPECT_EQ(log->streams, 0);
}

TEST_F(ArrowOwnership, AFailedStreamFailsEveryOpen) {
  log->fail_at_chunk = 2;
  const Dataset data = Take();
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(data.Open({.skip_bad = 9}),
                FailsWith("after 2 rows", "the producer broke"));
  }
  EXPECT_EQ(log->next_calls, 3);
  EXPECT_EQ(log->streams + log->arrays, 0);
}

TEST_F(ArrowOwnership, AnInterruptedOpenLosesNoRow) {
  const Dataset data = Take();
  const auto interrupt = [](const OpenProgress&) {
    throw std::runtime_error("interrupted");
  };
  EXPECT_THAT(data.Open({.progress = interrupt}), FailsWith("interrupted"));
  EXPECT_EQ(CellsOf(data), TextCells({"a", "b", "c"}));
}

}  // namespace
}  // namespace shapeline::testing
