#include "shapeline/io/read_tokens.h"

#include <atomic>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "shapeline/ops/crop.h"
#include "shapeline/ops/frame.h"
#include "shapeline/testing/matchers.h"
#include "tests/data_test_util.h"
#include "tests/io/token_files.h"

namespace shapeline::testing {
namespace {

Records TokenRows(const std::vector<std::vector<double>>& rows) {
  Records records;
  for (const std::vector<double>& row : rows) {
    records.push_back(
        {std::to_string(records.size()), {PlainField::Sequence(row)}});
  }
  return records;
}

class ReadTokensTest : public ::testing::Test {
 protected:
  std::string WriteSentences(const std::string& name = "a") const {
    return WriteTokens<uint16_t>(folder, name, 8,
                                 {{1, 2, 3}, {4}, {}, {65535, 6}, {7, 8, 9}},
                                 {0, 2, 2, 4, 5});
  }

  template <typename T>
  void ExpectType(uint8_t code, DType dtype, T extreme) const {
    SCOPED_TRACE(+code);
    const std::string prefix =
        WriteTokens<T>(folder, "typed", code, {{1, extreme}, {3}});
    EXPECT_EQ(ReadRows(ReadTokens(prefix, {.dtype = dtype})),
              TokenRows({{1, static_cast<double>(extreme)}, {3}}));
  }

  absl::Status OpenWith(const std::string& idx, TokenRecord record = {}) const {
    folder.Write("x.idx", idx);
    folder.Write("x.bin", std::string(12, '\0'));
    return ReadTokens(folder / "x", {.record = record})
        .Open({.skip_bad = 9})
        .status();
  }

  const TempFolder folder;
};

TEST_F(ReadTokensTest, GivesDocumentsOrSequences) {
  const std::string prefix = WriteSentences();
  EXPECT_THAT(ReadTokens(prefix), HasSpec("ids: i32[tokens]"));
  EXPECT_TRUE(CheckDataset(
      ReadTokens(prefix).Shuffle().Batch(3),
      {.records = TokenRows({{1, 2, 3, 4}, {}, {65535, 6}, {7, 8, 9}})}));
  EXPECT_TRUE(CheckDataset(
      ReadTokens(prefix, {.record = TokenRecord::kSequence}).Batch(2),
      {.records = TokenRows({{1, 2, 3}, {4}, {}, {65535, 6}, {7, 8, 9}})}));
  EXPECT_THAT(FirstBatch(ReadTokens(prefix)).sources(0),
              ElementsAre(prefix + ".bin"));
}

TEST_F(ReadTokensTest, ReadsEveryType) {
  ExpectType<uint8_t>(1, DType::kI32, 255);
  ExpectType<int8_t>(2, DType::kI32, -128);
  ExpectType<int16_t>(3, DType::kI32, -32768);
  ExpectType<int32_t>(4, DType::kI32, -100000);
  ExpectType<int64_t>(5, DType::kI64, int64_t{1} << 40);
  ExpectType<double>(6, DType::kI32, 16777217);
  ExpectType<float>(7, DType::kF32, 0.25);
  ExpectType<uint16_t>(8, DType::kU16, 65535);
}

TEST_F(ReadTokensTest, ReportsTokensThatDoNotFit) {
  const std::string prefix = WriteSentences();
  EXPECT_THAT(TryBatches(ReadTokens(prefix, {.dtype = DType::kI16})),
              FailsWith("document 2 of", "a.bin", "65535", "`dtype`"));
  const Dataset ranged = ReadTokens(prefix, {.range = ValueRange{0, 10}});
  EXPECT_THAT(ranged, HasSpec("ids: i32[tokens] in [0, 10)"));
  EXPECT_THAT(TryBatches(ranged), FailsWith("document 2 of", "65535", "range"));
  const std::string counted = "token files converted to the declared type";
  EXPECT_EQ(ReportAfterEpoch(ReadTokens(prefix)).Total(counted), 1);
  EXPECT_EQ(ReportAfterEpoch(ReadTokens(prefix, {.dtype = DType::kU16}))
                .Total(counted),
            0);
}

TEST_F(ReadTokensTest, RefusesWrongOptions) {
  EXPECT_THAT(ReadTokens(""), FailsWith("empty"));
  EXPECT_THAT(ReadTokens("a", {.dtype = DType::kString}), FailsWith("`dtype`"));
  EXPECT_THAT(
      ReadTokens("a", {.dtype = DType::kF32, .range = ValueRange{0, 1}}),
      FailsWith("`range`"));
}

TEST_F(ReadTokensTest, TakesPrefixesFilesFoldersAndGlobs) {
  WriteTokens<uint16_t>(folder, "c/v1.0_a", 8, {{1}, {2}});
  WriteTokens<int32_t>(folder, "c/v1.0_b", 4, {{3}});
  WriteTokens<int32_t>(folder, "c/v1.0_empty", 4, {});
  WriteTokens<int64_t>(folder, "c/x/deep", 5, {{4}});
  for (const char* one : {"c/v1.0_a", "c/v1.0_a.bin", "c/v1.0_a.idx"}) {
    EXPECT_EQ(ReadRows(ReadTokens(folder / one)), TokenRows({{1}, {2}})) << one;
  }
  for (const char* top : {"c/*", "c/v1.0_*", "c/*.bin", "c/*.idx"}) {
    EXPECT_EQ(ReadRows(ReadTokens(folder / top)), TokenRows({{1}, {2}, {3}}))
        << top;
  }
  for (const char* all : {"c", "c/", "c/**", "c/**/*.idx"}) {
    EXPECT_EQ(ReadRows(ReadTokens(folder / all)),
              TokenRows({{1}, {2}, {3}, {4}}))
        << all;
  }
  EXPECT_THAT(ReadTokens(folder / "c/v1").Open(), FailsWith("c/v1.idx"));
}

TEST_F(ReadTokensTest, NamesHalvesOfPairs) {
  WriteSentences();
  folder.Write("stopped.bin", "ab");
  const Report report = ReportAfterEpoch(ReadTokens(folder.path()));
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("stopped.bin")));
  EXPECT_EQ(report.Total(".bin files without an .idx left out"), 1);
  EXPECT_THAT(ReadTokens(folder / "*.bin").Open(), FailsWith("stopped.idx"));
  std::filesystem::remove(folder / "a.bin");
  EXPECT_THAT(ReadTokens(folder / "a").Open(), FailsWith("a.bin"));
}

TEST_F(ReadTokensTest, CropsAndFramesReadOnlyTheirTokens) {
  // Reading either end would fail.
  std::vector<int64_t> tokens(1001, int64_t{1} << 40);
  std::iota(tokens.begin() + 499, tokens.begin() + 502, 1);
  const std::string prefix = WriteTokens<int64_t>(folder, "long", 5, {tokens});
  EXPECT_EQ(ReadRows(ReadTokens(prefix).Map("ids", CenterCrop({.length = 3}))),
            TokenRows({{1, 2, 3}}));
  EXPECT_THAT(FirstBatch(ReadTokens(prefix)
                             .Map("ids", Frame({.length = 2}))
                             .Unbatch()
                             .Skip(250)
                             .Take(1)),
              HasRows("ids", ElementsAre(ElementsAre(2, 3))));
}

TEST_F(ReadTokensTest, FramesCrossDocumentsAndFiles) {
  WriteSentences("a");
  WriteSentences("b");
  const Dataset frames = ReadTokens(folder.path())
                             .Splice()
                             .Map("ids", Frame({.length = 6}))
                             .Unbatch();
  EXPECT_THAT(FirstBatch(frames.Batch(3)),
              HasRows("ids", ElementsAre(ElementsAre(1, 2, 3, 4, 65535, 6),
                                         ElementsAre(7, 8, 9, 1, 2, 3),
                                         ElementsAre(4, 65535, 6, 7, 8, 9))));
  EXPECT_TRUE(CheckDataset(frames.Shuffle().Batch(2)));
}

TEST_F(ReadTokensTest, ConvertsADocumentOfManyBlocks) {
  std::vector<uint16_t> tokens(600'001);
  for (size_t i = 0; i < tokens.size(); ++i) tokens[i] = i % 65521;
  const Batch batch =
      FirstBatch(ReadTokens(WriteTokens<uint16_t>(folder, "a", 8, {tokens})));
  EXPECT_TRUE(std::ranges::equal(
      Unwrap(batch.tensor("ids")).As<int32_t, kAny>(), tokens));
}

TEST_F(ReadTokensTest, ReadsAnIndexOfManyBlocks) {
  constexpr int32_t kCount = 270'000;
  std::vector<int32_t> tokens(kCount);
  std::iota(tokens.begin(), tokens.end(), 0);
  folder.Write("a.bin", BytesOf(tokens));
  folder.Write(
      "a.idx",
      MegatronIndex::Of(std::vector<int32_t>(kCount, 1), 4, 4).Bytes());
  EXPECT_THAT(FirstBatch(ReadTokens(folder / "a").Skip(kCount - 1)),
              HasRows("ids", ElementsAre(ElementsAre(kCount - 1))));
}

TEST_F(ReadTokensTest, HasRightOffsetsBeyond4GiB) {
  constexpr int32_t kLongest = std::numeric_limits<int32_t>::max();
  MegatronIndex index = MegatronIndex::Of({kLongest, kLongest, 5, 3}, 8, 2);
  index.documents = {0, 3, 4};
  folder.Write("big.idx", index.Bytes());
  {
    std::ofstream sparse(folder / "big.bin", std::ios::binary);
    sparse.seekp((2 * int64_t{kLongest} + 5 - 3) / 2 * 2)
        << BytesOf<uint16_t>({1, 2, 3});
    sparse.seekp(index.offsets[3]) << BytesOf<uint16_t>({7, 8, 9});
  }
  const Dataset documents = ReadTokens(folder / "big");
  EXPECT_THAT(Unwrap(Unwrap(documents.Open()).Plan(0, 0)).lengths("ids"),
              ElementsAre(2 * int64_t{kLongest} + 5));
  EXPECT_EQ(ReadRows(documents.Map("ids", CenterCrop({.length = 3}))),
            TokenRows({{1, 2, 3}, {7, 8, 9}}));
}

TEST_F(ReadTokensTest, HoldsFewFilesOpen) {
  for (uint16_t i = 10; i < 50; ++i) {
    WriteTokens<uint16_t>(folder, std::to_string(i), 8, {{i}, {i}});
  }
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                         {});
  };
  const int64_t before = descriptors();
  std::atomic<int64_t> most = 0;
  const auto watch = [&](View<const int32_t, kAny> ids) {
    most = std::max<int64_t>(most, descriptors());
    return ids(0);
  };
  EXPECT_EQ(ReadRows(ReadTokens(folder.path()).Shuffle().Map("ids", watch),
                     {.threads = 1})
                .size(),
            80);
  EXPECT_LE(most, before + 8);
}

TEST_F(ReadTokensTest, RefusesADamagedIndex) {
  const MegatronIndex valid = MegatronIndex::Of({1, 2, 3}, 8, 2);
  ASSERT_THAT(OpenWith(valid.Bytes()), IsOk());
  EXPECT_THAT(OpenWith(valid.Bytes() + "\1\1\1"), IsOk());  // With modes.
  for (size_t size = 0; size < valid.Bytes().size(); ++size) {
    EXPECT_THAT(OpenWith(valid.Bytes().substr(0, size)),
                FailsWith("x.idx", "truncated"));
  }
  EXPECT_THAT(OpenWith(valid.Bytes() + "\n"), FailsWith("too long"));
  EXPECT_THAT(OpenWith("hello"), FailsWith("a Megatron index", "hello"));
  EXPECT_THAT(OpenWith(std::string("TNTIDX\0\0", 8)), FailsWith("old"));
  EXPECT_THAT(OpenWith("version https://git-lfs.github.com"), FailsWith("LFS"));
  const auto with = [&](auto member, const auto& value,
                        TokenRecord record = {}) {
    MegatronIndex index = valid;
    index.*member = value;
    return OpenWith(index.Bytes(), record);
  };
  using Index = MegatronIndex;
  using Words = std::vector<int64_t>;
  EXPECT_THAT(with(&Index::version, 2), FailsWith("version 2"));
  EXPECT_THAT(with(&Index::type, 0), FailsWith("type is 0"));
  EXPECT_THAT(with(&Index::type, 9), FailsWith("type is 9"));
  EXPECT_THAT(with(&Index::lengths, std::vector{1, 2, 4}),
              FailsWith("byte 14", "12 bytes", "truncated"));
  EXPECT_THAT(with(&Index::lengths, std::vector{1, 2, 2}),
              FailsWith("byte 10", "12 bytes"));
  EXPECT_THAT(with(&Index::lengths, std::vector{-1, 2, 3}),
              FailsWith("sequence 0 has the length -1"));
  EXPECT_THAT(with(&Index::lengths, std::vector{1 << 30, 2, 3}),
              FailsWith("sequence 0 has the length 1073741824"));
  EXPECT_THAT(with(&Index::offsets, Words{0, 0, 6}),
              FailsWith("sequence 1 has the offset 0"));
  EXPECT_THAT(with(&Index::offsets, Words{0, 2, -6}), FailsWith("offset -6"));
  EXPECT_THAT(with(&Index::offsets, Words{0, 2, kUnbounded}),
              FailsWith("12 bytes"));
  for (const Words& documents :
       {Words{}, Words{0}, Words{1, 3}, Words{0, 2, 1, 3}, Words{0, 9, 3},
        Words{0, -1, 3}}) {
    EXPECT_THAT(with(&Index::documents, documents),
                FailsWith("document", "kSequence"));
    EXPECT_THAT(with(&Index::documents, documents, TokenRecord::kSequence),
                IsOk());
  }
}

TEST_F(ReadTokensTest, RefusesHugeCountsWithoutReadingThem) {
  const auto header = [](uint64_t sequences) {
    return MegatronIndex().Bytes().substr(0, 18) +
           BytesOf<uint64_t>({sequences, 0});
  };
  EXPECT_THAT(OpenWith(header(uint64_t{1} << 62)), FailsWith("limit"));
  EXPECT_THAT(OpenWith(header(1 << 30)), FailsWith("truncated"));
  std::filesystem::resize_file(folder / "x.idx", 34 + (int64_t{12} << 30));
  EXPECT_THAT(ReadTokens(folder / "x").Open(), FailsWith("ends at byte 0"));
}

TEST_F(ReadTokensTest, NoticesChanges) {
  const std::string prefix = WriteSentences();
  Loader loader = Unwrap(ReadTokens(prefix).Open());
  const LoaderState state = loader.state();
  EXPECT_THAT(Unwrap(ReadTokens(WriteSentences("moved")).Open()).Resume(state),
              IsOk());
  WriteTokens<uint16_t>(folder, "a", 8, {{1}, {2}, {3}, {4}});
  EXPECT_THAT(Unwrap(ReadTokens(prefix).Open()).Resume(state), Not(IsOk()));

  const Dataset ones = ReadTokens(prefix).Filter(
      "ids", [](View<const int32_t, kAny> ids) { return ids(0) == 1; },
      {.version = "1"});
  const LoaderOptions cached = {.index_cache = folder / "cache"};
  EXPECT_THAT(ReadKeys(ones, cached), ElementsAre("0"));
  WriteTokens<uint16_t>(folder, "a", 8, {{4}, {3}, {2}, {1}});
  EXPECT_THAT(ReadKeys(ones, cached), ElementsAre("3"));

  Loader stale = Unwrap(ReadTokens(prefix).Open({.threads = 1}));
  folder.Write("a.bin", "ab");
  EXPECT_THAT(ReadEpoch(stale), FailsWith("a.bin", "has changed"));
}

}  // namespace
}  // namespace shapeline::testing
