#include "shapeline/io/decode_array.h"

#include <filesystem>
#include <fstream>
#include <limits>
#include <numeric>

#include "shapeline/ops/frame.h"
#include "shapeline/ops/slice.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

std::vector<int16_t> Counting(int count) {
  std::vector<int16_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class Arrays : public ::testing::Test {
 protected:
  std::vector<double> Values(const std::string& bytes,
                             const DecodeArrayOptions& options = {}) const {
    return DecodedFile(folder.Write("a.arr", bytes), DecodeArray(options))
        .numbers;
  }

  absl::Status Load(const std::string& bytes,
                    const DecodeArrayOptions& options = {}) const {
    return TryBatches(
               Decoded(folder.Write("a.arr", bytes), DecodeArray(options)))
        .status();
  }

  template <typename T>
  static std::string One(std::string_view type, T value) {
    return NpyBytes(type, {1}, BytesOf<T>({value}));
  }

  const TempFolder folder;
};

TEST_F(Arrays, AreConvertedByValue) {
  const std::string doubles = NpyBytes("=f8", {2}, BytesOf<double>({0, 0.5}));
  EXPECT_THAT(Values(doubles), ElementsAre(0, 0.5));
  EXPECT_EQ(ReportAfterEpoch(Decoded(folder / "a.arr", DecodeArray()))
                .Total("arrays converted to the declared type"),
            1);
  EXPECT_THAT(Values(NpyBytes(">f4", {1}, BigEndianBytes(0xBFC00000, 4))),
              ElementsAre(-1.5));
  EXPECT_THAT(Values(NpyBytes(">i2", {1}, "\xFF\xFE")), ElementsAre(-2));
  EXPECT_THAT(Values(NpyBytes("<u2", {1}, "\xFF\xFE")), ElementsAre(0xFEFF));
  EXPECT_THAT(Values(NpyBytes("|i1", {1}, "\xFF")), ElementsAre(-1));
  EXPECT_THAT(Values(NpyBytes("|b1", {2}, {"\0\7", 2}), {.dtype = DType::kU8}),
              ElementsAre(0, 1));
  EXPECT_THAT(Values(NpyBytes("=f2", {4},
                              BytesOf<uint16_t>({0x3C00, 0xFBFF, 1, 0x7C00}))),
              ElementsAre(1, -65504, 0x1p-24, HUGE_VAL));
  EXPECT_THAT(Values(One("=f" + std::to_string(sizeof(long double)), 0.25L)),
              ElementsAre(0.25));
  EXPECT_THAT(Values(NpyBytes("=c16", {1}, BytesOf<double>({1, -2})),
                     {.shape = {kAny, 2}}),
              ElementsAre(1, -2));
  EXPECT_THAT(Values(One("=f8", -3.0), {.dtype = DType::kI8}), ElementsAre(-3));
  EXPECT_THAT(Values(NpyBytes("=i4", {}, BytesOf<int32_t>({7})), {.shape = {}}),
              ElementsAre(7));
  EXPECT_THAT(Values(NpyBytes("=f4", {0, 3}, ""), {.shape = {kAny, 3}}),
              ElementsAre());
}

TEST_F(Arrays, AreNeverNarrowedSilently) {
  EXPECT_THAT(Load(One("=i4", 65536), {.dtype = DType::kU16}),
              FailsWith("a.arr", "value 0 is 65536", "u16", "`dtype`"));
  EXPECT_THAT(Load(One("=i4", -1), {.dtype = DType::kU64}), FailsWith("is -1"));
  EXPECT_THAT(Load(One("=u8", ~uint64_t{0}), {.dtype = DType::kI64}),
              FailsWith("18446744073709551615"));
  EXPECT_THAT(Load(One("=f4", 0.5F), {.dtype = DType::kI32}), FailsWith("0.5"));
  EXPECT_THAT(Load(One("=f4", 0x1p31F), {.dtype = DType::kI32}),
              FailsWith("i32"));
  EXPECT_THAT(Load(One("=f4", -0x1p31F), {.dtype = DType::kI32}), IsOk());
  EXPECT_THAT(Load(One("=f4", NAN), {.dtype = DType::kI32}), FailsWith("nan"));
  EXPECT_THAT(Load(One("=f8", 1e300)), FailsWith("1e+300", "f32"));
}

TEST_F(Arrays, ComeInRowOrderFromEitherOrder) {
  EXPECT_THAT(Values(NpyBytes("=i2", {2, 3, 2}, BytesOf(Counting(12)),
                              {.fortran_order = true}),
                     {.shape = {kAny, 3, 2}}),
              ElementsAre(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11));
  EXPECT_THAT(
      Values(NpyBytes("=c8", {2, 2}, BytesOf<float>({0, 1, 2, 3, 4, 5, 6, 7}),
                      {.fortran_order = true}),
             {.shape = {2, 2, 2}}),
      ElementsAre(0, 1, 4, 5, 2, 3, 6, 7));
}

TEST_F(Arrays, MustHaveTheDeclaredShape) {
  const std::string path = folder.WriteNpy("a.npy", {2, 3}, Counting(6));
  EXPECT_THAT(Decoded(path, DecodeArray({.shape = {kAny, 4}})).Open(),
              FailsWith("a.npy", "[any, 4]", "int16[2, 3]"));
  EXPECT_THAT(Decoded(path, DecodeArray()).Open(), FailsWith("`shape` [any]"));
  const ArrayInfo info = Unwrap(ReadArrayInfo(path));
  EXPECT_EQ(info.dtype, DType::kI16);
  EXPECT_EQ(info.shape, (Shape{2, 3}));
  EXPECT_THAT(Decoded(path, DecodeArray({.range = ValueRange{0, 2}})),
              FailsWith("`range`"));
}

TEST_F(Arrays, AreNeverUnpickled) {
  EXPECT_THAT(Load(NpyBytes("|O", {2}, "\x80\3")),
              FailsWith("a.arr", "pickled", "values and their offsets"));
  EXPECT_THAT(Load("\x80\4}."), FailsWith("pickled"));
  EXPECT_THAT(Load(NpyBytes("<U1", {0}, "")), FailsWith("strings"));
  EXPECT_THAT(Load(NpyBytes("<M8[s]", {0}, "")), FailsWith("times"));
  EXPECT_THAT(Load("1.0 2.0"), FailsWith(".npy or .npz", "DecodeRaw"));
}

TEST_F(Arrays, AreChosenByNameFromAnArchive) {
  for (const bool deflate : {false, true}) {
    const std::string both =
        ZipBytes({{"x.npy", One("=i4", 1)}, {"y.npy", One("=i4", 2)}}, deflate);
    EXPECT_THAT(Values(both, {.member = "y"}), ElementsAre(2));
    EXPECT_THAT(Unwrap(ListArrayMembers(folder / "a.arr")),
                ElementsAre("x", "y"));
    EXPECT_THAT(Load(both), FailsWith("several", "`member`", "\"x\", \"y\""));
    EXPECT_THAT(Load(both, {.member = "z"}), FailsWith("no \"z\""));
    EXPECT_THAT(Values(ZipBytes({{"x.npy", One("=i4", 1)}}, deflate)),
                ElementsAre(1));
  }
  EXPECT_THAT(Load(One("=i4", 1), {.member = "x"}), FailsWith("`member`"));
  EXPECT_THAT(Load(ZipBytes({{"data.pkl", "."}}, false)),
              FailsWith("without .npy"));
  std::string damaged =
      ZipBytes({{"x.npy", NpyBytes("|u1", {4}, "wxyz")}}, false);
  damaged[damaged.find("wxyz")] = 'W';
  EXPECT_THAT(Load(damaged), FailsWith("a.arr", "CRC"));
}

TEST_F(Arrays, AreRefusedInOpenWhereverTheyAreCut) {
  const std::string npy = NpyBytes("=i2", {5}, BytesOf(Counting(5)));
  for (const std::string& whole : {npy, ZipBytes({{"x.npy", npy}}, true)}) {
    for (size_t size = 6; size < whole.size(); ++size) {
      ASSERT_THAT(ReadArrayInfo(folder.Write("cut", whole.substr(0, size))),
                  FailsWith("cut", "truncated"))
          << size;
    }
  }
  EXPECT_THAT(Load(npy + npy), FailsWith("more than one array"));
  EXPECT_THAT(Load(NpyBytes("=i2", {-5}, "")),
              FailsWith("damaged", "an extent"));
}

TEST_F(Arrays, GiveWindowsAsFromTheWhole) {
  const std::string values = BytesOf(Counting(90));
  const std::string npy = NpyBytes("=i2", {30, 3}, values);
  folder.Write("all/plain", npy);
  folder.Write("all/swapped", NpyBytes(">i2", {30, 3}, values));
  folder.Write("all/fortran",
               NpyBytes("=i2", {30, 3}, values, {.fortran_order = true}));
  folder.Write("all/stored", ZipBytes({{"x.npy", npy}}, false));
  folder.Write("all/deflated", ZipBytes({{"x.npy", npy}}, true));
  for (const DType dtype : {DType::kI16, DType::kF32}) {
    const Dataset arrays = Decoded(
        folder / "all", DecodeArray({.dtype = dtype, .shape = {kAny, 3}}));
    const OpPtr frame = Frame({.length = 8, .hop = 6, .tail = Tail::kPad});
    EXPECT_TRUE(CheckDataset(
        arrays.Map("x", frame).Unbatch().Shuffle().Batch(8),
        {.records = ReadRows(arrays.Cache().Map("x", frame).Unbatch())}));
    const OpPtr column = Slice({.axis = 1, .begin = 1, .end = 2});
    EXPECT_EQ(ReadRows(arrays.Map("x", column).Batch(2)),
              ReadRows(arrays.Cache().Map("x", column)));
  }
}

TEST_F(Arrays, AreReadRawAsDeclared) {
  const std::string path = folder.Write("a.bin", "head\1\2\3\4");
  const auto raw = [&](const DecodeRawOptions& options) {
    return Decoded(path, DecodeRaw(options));
  };
  EXPECT_EQ(
      DecodedFile(path, DecodeRaw({.stored = DType::kU16, .skip_bytes = 4})),
      PlainField::Sequence({0x201, 0x403}));
  EXPECT_EQ(
      DecodedFile(path,
                  DecodeRaw({DType::kU16, DType::kF32, {kAny, 2}, true, 4})),
      (PlainField{{1, 2}, {0x102, 0x304}}));
  EXPECT_THAT(raw({.stored = DType::kU16, .skip_bytes = 1}).Open(),
              FailsWith("a.bin", "8 bytes", "truncated", "`stored`"));
  EXPECT_THAT(raw({.stored = DType::kU8, .skip_bytes = 9}).Open(),
              FailsWith("truncated"));
  EXPECT_THAT(raw({}), FailsWith("`stored`"));
  EXPECT_THAT(raw({.stored = DType::kU8, .shape = {2, kAny}}),
              FailsWith("`shape`"));
  EXPECT_THAT(TryBatches(raw({.stored = DType::kU8,
                              .skip_bytes = 4,
                              .range = ValueRange{0, 4}})
                             .Map("x", Frame({.length = 2}))
                             .Unbatch()),
              FailsWith("a.bin", "value 4 is outside"));
  folder.WriteNpy("a.bin", {2}, Counting(2));
  EXPECT_THAT(raw({.stored = DType::kU8}).Open(), FailsWith("use DecodeArray"));
}

TEST_F(Arrays, AreReadRawByWindowFromAFileBeyondMemory) {
  constexpr int64_t kIds = int64_t{1} << 37;  // It is sparse.
  const std::string path = folder.Write("ids.bin", "");
  std::filesystem::resize_file(path, 2 * kIds - 4);
  std::ofstream(path, std::ios::app) << BytesOf<uint16_t>({7, 65535});
  const Dataset last =
      Decoded(path, DecodeRaw({.stored = DType::kU16, .dtype = DType::kI32}))
          .Map("x", Frame({.length = 4, .hop = kIds - 4}))
          .Unbatch();
  EXPECT_THAT(ReadRows(last).at(1).fields[0].numbers,
              ElementsAre(0, 0, 7, 65535));
}

}  // namespace
}  // namespace shapeline::testing
