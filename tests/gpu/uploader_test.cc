#include "shapeline/gpu/uploader.h"

#include <gmock/gmock.h>

#include <optional>

#include "shapeline/gpu/internal/runtime/checked.h"
#include "shapeline/gpu/internal/runtime/resources.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/train/fixtures.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::ElementsAre;

class CudnnUploaderTest : public ::testing::Test {
 protected:
  // Queues a copy on the consumer's stream, as a kernel would read it.
  template <typename T>
  absl::Span<const T> Consume(const DeviceTensor& tensor) {
    EXPECT_EQ(tensor.dtype, kDTypeOf<T>);
    const int64_t bytes = tensor.shape.elements() * int64_t{sizeof(T)};
    internal::cuda::PinnedMemory& copy = copies_.emplace_back();
    EXPECT_THAT(copy.Reserve(bytes), IsOk());
    EXPECT_THAT(SL_CUDA(cudaMemcpyAsync, copy.data(), tensor.data, bytes,
                        cudaMemcpyDeviceToHost, stream_.get()),
                IsOk());
    return absl::MakeSpan(reinterpret_cast<const T*>(copy.data()),
                          tensor.shape.elements());
  }
  void Finish() {
    EXPECT_THAT(SL_CUDA(cudaStreamSynchronize, stream_.get()), IsOk());
  }

  const internal::cuda::Stream stream_ = Unwrap(internal::cuda::MakeStream());
  std::vector<internal::cuda::PinnedMemory> copies_;
  Uploader uploader_ =
      Unwrap(Uploader::Create({.stream = stream_.get(), .slots = 2}));
};

TEST_F(CudnnUploaderTest, GivesFieldsLengthsAndWeights) {
  using Rows = std::vector<std::vector<int16_t>>;
  Loader loader = Unwrap(
      Zip({FromVector(Rows{{1, 2}, {3}}, {.field = "ids"}),
           FromVector(std::vector<std::string>{"a", "b"}, {.field = "text"})})
          .Batch(3)
          .Open());
  const DeviceBatch batch = Unwrap(uploader_.Upload(FirstBatch(loader)));
  EXPECT_EQ(Unwrap(batch.tensor("ids")).shape, (Shape{3, 2}));
  const auto ids = Consume<int16_t>(Unwrap(batch.tensor("ids")));
  const auto lengths = Consume<int64_t>(Unwrap(batch.lengths("ids")));
  const auto weights = Consume<float>(Unwrap(batch.weights()));
  Finish();
  EXPECT_THAT(ids.first(4), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(lengths.first(2), ElementsAre(2, 1));
  EXPECT_THAT(weights, ElementsAre(1, 1, 0));
  EXPECT_EQ(batch.host().keys()[1], "1");
  EXPECT_THAT(batch.tensor("text"), FailsWith("strings"));
  EXPECT_THAT(batch.tensor("idz"), FailsWith("idz"));
}

// The consumer's stream is never waited for until all batches have come and
// gone.
TEST_F(CudnnUploaderTest, ReusesNoMemoryThatADelayedConsumerHasYetToRead) {
  for (const int64_t size : {100, 700000}) {
    std::vector<absl::Span<const float>> seen;
    std::optional<DeviceBatch> waiting;
    for (uint64_t seed = 0; seed < 8; ++seed) {
      DeviceBatch next = Unwrap(uploader_.Upload(Unwrap(
          Batch::FromTensors({.fields = {{"x", Noise({1, size}, seed)}}}))));
      if (waiting) seen.push_back(Consume<float>(Unwrap(waiting->tensor("x"))));
      waiting = std::move(next);
    }
    Finish();
    for (uint64_t seed = 0; seed < seen.size(); ++seed) {
      EXPECT_TRUE(seen[seed] ==
                  absl::MakeConstSpan(ValuesOf(Noise({size}, seed))))
          << size << " at " << seed;
    }
  }
}

TEST_F(CudnnUploaderTest, RefusesMoreBatchesThanSlots) {
  const Batch batch = MakeBatch({{.length = 2}});
  std::vector<DeviceBatch> held = {Unwrap(uploader_.Upload(batch)),
                                   Unwrap(uploader_.Upload(batch))};
  EXPECT_THAT(uploader_.Upload(batch), FailsWith("all 2 slots", ".slots"));
  held.pop_back();
  EXPECT_THAT(uploader_.Upload(batch), IsOk());
  EXPECT_THAT(Uploader::Create({.slots = 0}), FailsWith(".slots"));
  EXPECT_THAT(Uploader::Create({.index = 99}), FailsWith("no cuda:99"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
