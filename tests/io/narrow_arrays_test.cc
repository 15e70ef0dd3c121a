// f16, bf16 and bool in the readers and writers.
#include <cmath>
#include <numeric>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/writers.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

class NarrowArrays : public ::testing::Test {
 protected:
  static Dataset Read(const std::string& path, const OpPtr& decoder) {
    return FromVector(Strings{path}, {.field = "x"}).Map("x", decoder);
  }

  static std::vector<double> Values(const std::string& path,
                                    const OpPtr& decoder) {
    return ReadRows(Read(path, decoder))[0].fields[0].numbers;
  }

  static std::string Bytes(const std::string& path, const OpPtr& decoder) {
    Loader loader = Unwrap(Read(path, decoder).Open());
    const Batch batch = Unwrap(loader.NextEpoch().First());
    const TensorRef values = Unwrap(batch.tensor("x"));
    return {reinterpret_cast<const char*>(values.data),
            static_cast<size_t>(values.bytes())};
  }

  template <typename T>
  void ExpectEveryPatternIsRead() const {
    std::vector<uint16_t> bits(1 << 16);
    std::iota(bits.begin(), bits.end(), 0);
    const std::string path = folder_.Write("all.bin", BytesOf(bits));
    EXPECT_TRUE(Bytes(path, DecodeRaw({.stored = kDTypeOf<T>})) ==
                BytesOf(bits));
    for (const bool swap : {false, true}) {
      const std::vector<double> wide =
          Values(path, DecodeRaw({.stored = kDTypeOf<T>,
                                  .dtype = DType::kF32,
                                  .big_endian = swap}));
      for (const uint16_t pattern : bits) {
        const float expected =
            T::FromBits(swap ? pattern << 8 | pattern >> 8 : pattern);
        ASSERT_TRUE(std::isnan(expected) ? std::isnan(wide[pattern])
                                         : wide[pattern] == expected)
            << pattern;
      }
    }
  }

  const TempFolder folder_;
};

TEST_F(NarrowArrays, AreReadFromRawFiles) {
  ExpectEveryPatternIsRead<Float16>();
  ExpectEveryPatternIsRead<BFloat16>();
}

TEST_F(NarrowArrays, TakeAnyByteButZeroForTrue) {
  const std::string bytes("\0\1\xFF", 3);
  const std::string normalized("\0\1\1", 3);
  EXPECT_EQ(
      Bytes(folder_.Write("a.bin", bytes), DecodeRaw({.stored = DType::kBool})),
      normalized);
  EXPECT_EQ(Bytes(folder_.Write("a.npy", NpyBytes("|b1", {3}, bytes)),
                  DecodeArray({.dtype = DType::kBool})),
            normalized);
}

TEST_F(NarrowArrays, RoundOnceAndRefuseWhatDoesNotFit) {
  const std::string path =
      folder_.WriteNpy("a.npy", {2}, std::vector{2049.0000001, 1.0});
  const OpPtr to_f16 = DecodeArray({.dtype = DType::kF16});
  EXPECT_THAT(Values(path, to_f16), ElementsAre(2050, 1));
  EXPECT_THAT(Values(path, DecodeArray({.dtype = DType::kBF16})),
              ElementsAre(2048, 1));
  EXPECT_EQ(ReportAfterEpoch(Read(path, to_f16))
                .Total("arrays converted to the declared type"),
            1);
  const std::string large =
      folder_.WriteNpy("b.npy", {2}, std::vector{1, 65520});
  EXPECT_THAT(TryBatches(Read(large, to_f16)),
              FailsWith("value 1 is 65520, which f16 cannot hold"));
  EXPECT_THAT(TryBatches(Read(large, DecodeArray({.dtype = DType::kBool}))),
              FailsWith("value 1 is 65520, which bool cannot hold"));
  EXPECT_THAT(Read(large, DecodeArray({.dtype = DType::kBool,
                                       .range = ValueRange{0, 2}})),
              FailsWith("`range`"));
}

TEST_F(NarrowArrays, AreWrittenAsNumPysTypes) {
  Array<Float16, kAny> halves({2});
  halves(1) = Float16(-1.5);
  ASSERT_THAT(WriteNpy(folder_ / "h.npy", halves.view()), IsOk());
  EXPECT_THAT(folder_.Read("h.npy"), HasSubstr("'<f2'"));
  EXPECT_THAT(Values(folder_ / "h.npy", DecodeArray({.dtype = DType::kF16})),
              ElementsAre(0, -1.5));
  Array<bool, kAny> flags({2});
  flags(0) = true;
  ASSERT_THAT(WriteNpy(folder_ / "b.npy", flags.view()), IsOk());
  EXPECT_THAT(folder_.Read("b.npy"), HasSubstr("'|b1'"));
  EXPECT_THAT(Values(folder_ / "b.npy", DecodeArray({.dtype = DType::kBool})),
              ElementsAre(1, 0));

  EXPECT_THAT(WriteNpy(folder_ / "x.npy", Tensor(DType::kBF16, {2})),
              FailsWith("no type for bf16", "Cast it to f32"));
  EXPECT_THAT(WritePng(folder_ / "x.png", Tensor(DType::kF16, {2, 2})),
              FailsWith("f16"));
  EXPECT_THAT(WritePng(folder_ / "x.png", Tensor(DType::kBool, {2, 2})),
              FailsWith("bool"));
  EXPECT_THAT(WriteWav(folder_ / "x.wav", halves.view(), {.rate = 8000}),
              FailsWith("f16"));
}

TEST_F(NarrowArrays, KeepTheirNearestTypeInArrayInfo) {
  using ::testing::FieldsAre;
  EXPECT_THAT(Unwrap(ReadArrayInfo(
                  folder_.WriteNpy("h.npy", {1}, std::vector{Float16(1)}))),
              FieldsAre(DType::kF32, Shape{1}, "float16"));
  EXPECT_THAT(Unwrap(ReadArrayInfo(
                  folder_.WriteNpy("b.npy", {2}, std::vector{true, false}))),
              FieldsAre(DType::kU8, Shape{2}, "bool"));
  // Two opaque bytes, as other libraries save their bfloat16.
  EXPECT_THAT(ReadArrayInfo(folder_.Write("v.npy", NpyBytes("<V2", {1}, "ab"))),
              FailsWith("not plain numbers"));
}

TEST_F(NarrowArrays, AreNoTimesOfASegment) {
  const Dataset rows =
      Zip({FromVector(Strings{"a.wav"}, {.field = "x"}),
           FromVector(std::vector{Float16(1)}, {.field = "start"}),
           FromVector(std::vector{1.0F}, {.field = "duration"})});
  EXPECT_THAT(rows.Map({"x", "start", "duration"}, DecodeAudio({.rate = 8000})),
              FailsWith("expected seconds", "f16[]"));
}

}  // namespace
}  // namespace shapeline::testing
