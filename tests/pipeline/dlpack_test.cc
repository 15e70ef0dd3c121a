#include "shapeline/pipeline/dlpack.h"

#include <dlpack/dlpack.h>

#include "shapeline/testing/matchers.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

template <typename T>
absl::Span<const T> Exported(const DlpackPtr& tensor, size_t count) {
  return {static_cast<const T*>(tensor->dl_tensor.data), count};
}

TEST(Dlpack, DescribesTheBatchsOwnMemory) {
  const Batch batch = FirstBatch(Sequences({3, 1}).Batch(4));
  const DlpackPtr values = Unwrap(ToDlpack(batch, "x"));
  const DLTensor& tensor = values->dl_tensor;
  EXPECT_EQ(tensor.data, batch.tensor("x")->data);
  EXPECT_EQ(tensor.device.device_type, kDLCPU);
  EXPECT_THAT(tensor.dtype, ::testing::FieldsAre(kDLFloat, 32, 1));
  EXPECT_THAT(absl::MakeSpan(tensor.shape, tensor.ndim), ElementsAre(4, 3));
  EXPECT_THAT(absl::MakeSpan(tensor.strides, tensor.ndim), ElementsAre(3, 1));

  const DlpackPtr lengths = Unwrap(LengthsToDlpack(batch, "x"));
  EXPECT_THAT(lengths->dl_tensor.dtype, ::testing::FieldsAre(kDLInt, 64, 1));
  EXPECT_THAT(Exported<int64_t>(lengths, 2), ElementsAre(3, 1));
  EXPECT_THAT(Exported<float>(WeightsToDlpack(batch), 4),
              ElementsAre(1, 1, 0, 0));
}

TEST(Dlpack, OutlivesLaterBatchesAndTheLoader) {
  DlpackPtr first;
  {
    Loader loader =
        Unwrap(Sequences(std::vector(200, 2)).Batch(1).Open({.threads = 1}));
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      if (!first) first = Unwrap(ToDlpack(*batch, "x"));
    }
  }
  EXPECT_THAT(Exported<float>(first, 2), ElementsAre(1, 2));
}

TEST(Dlpack, ExportsAScalarRecord) {
  const DlpackPtr byte = Unwrap(
      ToDlpack(FirstBatch(FromVector(std::vector<uint8_t>{7})), "value"));
  EXPECT_EQ(byte->dl_tensor.ndim, 0);
  EXPECT_THAT(byte->dl_tensor.dtype, ::testing::FieldsAre(kDLUInt, 8, 1));
  EXPECT_THAT(Exported<uint8_t>(byte, 1), ElementsAre(7));
}

TEST(Dlpack, RefusesStringsAndUnknownFields) {
  const Batch batch = FirstBatch(FromVector(Strings{"a"}).Batch(1));
  EXPECT_THAT(ToDlpack(batch, "value"), FailsWith("strings", "\"value\""));
  EXPECT_THAT(ToDlpack(batch, "other"), FailsWith("no field \"other\""));
  EXPECT_THAT(LengthsToDlpack(batch, "other"), FailsWith("no field \"other\""));
}

}  // namespace
}  // namespace shapeline::testing
