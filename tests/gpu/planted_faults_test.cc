// Shows that the double notices mistakes. Most are planted in the back end's
// own calls, by changing an argument on its way to cuDNN.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <tuple>

#include "shapeline/gpu/internal/runtime/queue.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/train/fixtures.h"

namespace shapeline::nn::fixtures {
namespace {

using internal::cuda::Libraries;
using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;

// For as long as it lives, `change` sees the call's arguments as a tuple. If it
// gives false, the call is skipped.
template <auto Call, typename = std::decay_t<decltype(Libraries().*Call)>>
class Planted;

template <auto Call, typename Result, typename... Arguments>
class Planted<Call, Result (*)(Arguments...)> {
 public:
  explicit Planted(std::function<bool(std::tuple<Arguments...>&)> change) {
    planted = std::move(change);
    original = std::exchange(Slot(), [](Arguments... arguments) {
      std::tuple<Arguments...> all(arguments...);
      return planted(all) ? std::apply(original, all) : Result{};
    });
  }
  ~Planted() { Slot() = original; }

 private:
  static auto& Slot() {
    return const_cast<Libraries&>(internal::cuda::Api()).*Call;
  }

  inline static std::function<bool(std::tuple<Arguments...>&)> planted;
  inline static Result (*original)(Arguments...);
};

class CudnnPlantedFaultTest : public ::testing::Test {
 protected:
  // Two steps, the second on a smaller batch.
  static absl::Status Train() {
    Trainer trainer = MakeTrainer(Chain(
        {Conv1D({.filters = 4, .kernel = 3}), MaxPool(), Lstm({.units = 5}),
         MeanOverTime(), Dense({.units = kClasses})}));
    SL_RETURN_IF_ERROR(
        trainer.Step(MakeBatch({{.length = 9}, {.length = 4, .seed = 1}}))
            .status());
    return trainer.Step(MakeBatch({{.length = 8}, {.length = 4, .seed = 1}}))
        .status();
  }

  template <auto Call, size_t Argument, typename Value>
  static absl::Status TrainWith(Value value) {
    const Planted<Call> fault([&](auto& arguments) {
      std::get<Argument>(arguments) = value;
      return true;
    });
    return Train();
  }

  template <auto Call>
  static absl::Status TrainWithout() {
    const Planted<Call> fault([](auto& /*arguments*/) { return false; });
    return Train();
  }

  void SetUp() override {
    ASSERT_THAT(Train(), IsOk());
    ASSERT_THAT(memory_.Reserve(1024), IsOk());
  }

  internal::cuda::DeviceMemory memory_;
};

TEST_F(CudnnPlantedFaultTest, TheRealLibraryRefusesBadDescriptors) {
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetRNNDescriptor_v8, 11>(0)),
              FailsWith("cudnnSetRNNDescriptor_v8", "BAD_PARAM"));
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetRNNDataDescriptor, 3>(1)),
              FailsWith("cudnnSetRNNDataDescriptor", "BAD_PARAM"));
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetConvolution2dDescriptor, 4>(0)),
              FailsWith("cudnnSetConvolution2dDescriptor", "BAD_PARAM"));
}

TEST_F(CudnnPlantedFaultTest, TheDoubleHoldsRnnsToTheContract) {
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetRNNDescriptor_v8, 14>(0U)),
              FailsWith("PADDED_IO_ENABLED"));
  EXPECT_THAT((TrainWith<&Libraries::cudnnRNNForward, 16>(8192U)),
              FailsWith("workspace is smaller"));
  EXPECT_THAT(
      (TrainWith<&Libraries::cudnnRNNForward, 2>(CUDNN_FWD_MODE_INFERENCE)),
      FailsWith());
  EXPECT_THAT((TrainWith<&Libraries::cudnnRNNBackwardData_v8, 7>(nullptr)),
              FailsWith("cannot be null"));
  EXPECT_THAT((TrainWith<&Libraries::cudnnRNNBackwardWeights_v8, 2>(
                  CUDNN_WGRAD_MODE_SET)),
              FailsWith("MODE_ADD"));
  EXPECT_THAT(TrainWithout<&Libraries::cudnnRNNBackwardData_v8>(),
              FailsWith("must come first"));
  const int lengths[] = {0, 0};
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetRNNDataDescriptor, 6>(+lengths)),
              FailsWith("a row has no steps"));
}

TEST_F(CudnnPlantedFaultTest, TheDoubleHoldsWindowsToTheContract) {
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetConvolution2dDescriptor, 2>(0)),
              FailsWith("other extents"));
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetConvolution2dDescriptor, 7>(
                  CUDNN_CONVOLUTION)),
              FailsWith("flipped"));
  EXPECT_THAT((TrainWith<&Libraries::cudnnSetPooling2dDescriptor, 1>(
                  CUDNN_POOLING_MAX)),
              FailsWith("random"));
  EXPECT_THAT((TrainWith<&Libraries::cudnnConvolutionForward, 7>(
                  CUDNN_CONVOLUTION_FWD_ALGO_GEMM)),
              FailsWith("random"));
}

TEST_F(CudnnPlantedFaultTest, TheDoubleNoticesWrongMemory) {
  float on_the_host[1000] = {};
  EXPECT_THAT((TrainWith<&Libraries::cudnnRNNForward, 5>(+on_the_host)),
              FailsWith("not on the device"));
  float* const near_the_end =
      (memory_.data() + (memory_.size() - 8)).As<float>().address();
  EXPECT_THAT((TrainWith<&Libraries::cudnnRNNForward, 7>(near_the_end)),
              FailsWith("too short"));

  EXPECT_THAT((TrainWith<&Libraries::cudnnRNNBackwardData_v8, 4>(
                  memory_.data().address())),
              FailsWith("y has changed"));
  // An output that is added to, but was never zeroed.
  const float one = 1;
  EXPECT_THAT((TrainWith<&Libraries::cudnnConvolutionForward, 10>(&one)),
              FailsWith("not finite"));
  // Work that is left on the default stream runs too late.
  EXPECT_THAT(TrainWithout<&Libraries::cublasSetStream_v2>(), FailsWith());
}

TEST_F(CudnnPlantedFaultTest, AMissingWaitOrPinIsNoticed) {
  float value = 1;
  const internal::cuda::Stream stream = Unwrap(internal::cuda::MakeStream());
  EXPECT_THAT(SL_CUDA(cudaMemcpyAsync, memory_.data().address(), &value, 4,
                      cudaMemcpyHostToDevice, stream.get()),
              FailsWith("not pinned"));
  cudaMemsetAsync(memory_.data().address(), 0, 4, stream.get());
  cudaMemcpyAsync(&value, memory_.data().address(), 4, cudaMemcpyDeviceToHost,
                  stream.get());
  EXPECT_TRUE(std::isnan(value));
  cudaStreamSynchronize(stream.get());
  EXPECT_EQ(value, 0);
}

TEST_F(CudnnPlantedFaultTest, AHostReadOrAKernelsOverrunCrashes) {
  const internal::Floats floats = memory_.data().As<float>();
  EXPECT_DEATH(std::printf("%f", *floats.address()), "");
  const auto fill = [&](int64_t count) {
    const internal::cuda::Grid grid = {.rows = count};
    internal::cuda::ForEach(nullptr, count,
                            internal::cuda::Mask{{grid}, floats, floats});
    return cudaStreamSynchronize(nullptr);
  };
  EXPECT_EQ(fill(memory_.size() / 4), cudaSuccess);
  EXPECT_DEATH(fill(memory_.size() / 4 + 1), "");
  static_assert(!std::is_constructible_v<internal::cuda::Out, float*>,
                "a host pointer must not reach a kernel");
}

}  // namespace
}  // namespace shapeline::nn::fixtures
