// Asks a real GPU what NVIDIA's documentation leaves open, and prints a line
// for each answer. The back end is written to work whatever most of them are;
// the exit status is 1 if one that it relies on is wrong.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <vector>

#include "shapeline/gpu/internal/backend/rnn_plan.h"
#include "shapeline/gpu/internal/runtime/start_up.h"

// A function of cuDNN that the back end does not use.
#define OTHER(name, ...)                                                      \
  Must(Checked(reinterpret_cast<decltype(&(name))>(Must(FindSymbol(           \
                   Must(OpenLibrary("libcudnn.so.9")), #name)))(__VA_ARGS__), \
               #name))

namespace shapeline::nn::internal::cuda {
namespace {

using Values = std::vector<float>;

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

Values Wave(size_t count) {
  Values values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = 0.3F * std::sin(static_cast<float>(i) + 1);
  return values;
}

std::string Kind(absl::Span<const float> values) {
  if (std::ranges::all_of(values, [](float x) { return x == 0; }))
    return "zero";
  return std::ranges::all_of(values, [](float x) { return std::isfinite(x); })
             ? "not zero, but finite"
             : "not zero, and not finite";
}

class OnGpu {
 public:
  OnGpu(Queue& queue, const Values& values)
      : queue_(queue), size_(values.size()) {
    Must(memory_.Reserve(std::ssize(values) * kFloatBytes));
    queue.Upload<float>(values, memory_.data().As<float>());
  }
  // Filled with NaN.
  OnGpu(Queue& queue, size_t bytes)
      : OnGpu(queue, Values(FloatsFor(bytes) + 1, NAN)) {
    --size_;
  }

  void* get() const { return memory_.data().address(); }
  Values Read() const {
    Values values(size_);
    Must(queue_.Download(memory_.data().As<float>(), absl::MakeSpan(values)));
    return values;
  }

 private:
  Queue& queue_;
  size_t size_;
  DeviceMemory memory_;
};

// A training step of a GRU on two rows, the second one short.
struct RnnStep {
  static constexpr int kSteps = 40;
  static constexpr int kWidth = 64;
  static constexpr size_t kRow = size_t{kSteps} * kWidth;

  RnnStep(
      Queue& queue, int second_length, float padding,
      const std::function<void()>& before = [] {}) {
    const RnnPlan plan = Must(RnnPlan::Make(queue, {.units = kWidth}, kWidth));
    const SL_DESCRIPTOR(RNNData) rows;
    const TensorDescriptor state;
    const int lengths[] = {kSteps, second_length};
    float fill = 0;
    Must(SL_API(cudnnSetRNNDataDescriptor, rows.get(), CUDNN_DATA_FLOAT,
                CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, kSteps, 2, kWidth,
                lengths, &fill));
    Must(Describe(state, 1, 2, kWidth));
    size_t work_bytes = 0;
    size_t reserve_bytes = 0;
    cudnnHandle_t cudnn = queue.cudnn();
    cudnnRNNDescriptor_t rnn = plan.descriptor.get();
    Must(SL_API(cudnnGetRNNTempSpaceSizes, cudnn, rnn, CUDNN_FWD_MODE_TRAINING,
                rows.get(), &work_bytes, &reserve_bytes));

    Values input = Wave(2 * kRow);
    std::fill(input.end() - int64_t{kSteps - second_length} * kWidth,
              input.end(), padding);
    const size_t bytes = plan.weight_bytes;
    const OnGpu x(queue, input), y(queue, 8 * kRow), dx(queue, 8 * kRow);
    const OnGpu hx(queue, Wave(size_t{2} * kWidth)),
        hy(queue, size_t{8} * kWidth);
    const OnGpu weights(queue, Wave(bytes / 4)),
        dweights(queue, Values(bytes / 4));
    const OnGpu work(queue, work_bytes), reserve(queue, reserve_bytes);
    before();
    const auto start = std::chrono::steady_clock::now();
    Must(SL_API(cudnnRNNForward, cudnn, rnn, CUDNN_FWD_MODE_TRAINING, nullptr,
                rows.get(), x.get(), rows.get(), y.get(), state.get(), hx.get(),
                hy.get(), nullptr, nullptr, nullptr, bytes, weights.get(),
                work_bytes, work.get(), reserve_bytes, reserve.get()));
    forward_call = std::chrono::steady_clock::now() - start;
    Must(SL_API(cudnnRNNBackwardData_v8, cudnn, rnn, nullptr, rows.get(),
                y.get(), x.get(), rows.get(), dx.get(), state.get(), hx.get(),
                nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, bytes,
                weights.get(), work_bytes, work.get(), reserve_bytes,
                reserve.get()));
    Must(SL_API(cudnnRNNBackwardWeights_v8, cudnn, rnn, CUDNN_WGRAD_MODE_ADD,
                nullptr, rows.get(), x.get(), state.get(), hx.get(), rows.get(),
                y.get(), bytes, dweights.get(), work_bytes, work.get(),
                reserve_bytes, reserve.get()));
    final_state = hy.Read();
    input_gradient = dx.Read();
    weight_gradient = dweights.Read();
  }

  std::chrono::duration<double> forward_call = {};
  Values final_state;
  Values input_gradient;
  Values weight_gradient;
};

// Of one row of 3 frames in 5, and 4 classes.
std::pair<float, Values> CtcStep(Queue& queue, int label_count) {
  const SL_DESCRIPTOR(CTCLoss) ctc;
  const TensorDescriptor shape;
  const int label = 1;
  const int frames = 3;
  size_t bytes = 0;
  Must(Describe(shape, 5, 1, 4));
  Must(SL_API(cudnnSetCTCLossDescriptor_v9, ctc.get(), CUDNN_DATA_FLOAT,
              CUDNN_LOSS_NORMALIZATION_SOFTMAX, CUDNN_CTC_ZERO_OOB_GRADIENTS,
              255));
  Must(SL_API(cudnnGetCTCLossWorkspaceSize, queue.cudnn(), shape.get(),
              shape.get(), &label, &label_count, &frames,
              CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, ctc.get(), &bytes));
  const OnGpu logits(queue, Values(20)), gradient(queue, 80), cost(queue, 4),
      work(queue, bytes);
  Must(SL_API(cudnnCTCLoss, queue.cudnn(), shape.get(), logits.get(), &label,
              &label_count, &frames, cost.get(), shape.get(), gradient.get(),
              CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, ctc.get(), work.get(), bytes));
  return {cost.Read()[0], gradient.Read()};
}

std::string LengthsUpload(Queue& queue) {
  {
    const RnnStep first(queue, 3, 0);
  }  // So that its kernels are loaded.
  const RnnStep step(queue, 3, 0, [&] {
    Must(SL_CUDA(
        cudaLaunchHostFunc, queue.stream(),
        [](void*) {
          std::this_thread::sleep_for(std::chrono::milliseconds(400));
        },
        nullptr));
  });
  return step.forward_call.count() > 0.2 ? "waits for the stream"
                                         : "does not wait";
}

std::string RowOfNoSteps(Queue& queue) {
  const RnnStep step(queue, 0, 0);
  const auto state =
      absl::MakeConstSpan(step.final_state).last(RnnStep::kWidth);
  const bool kept =
      state ==
      absl::MakeConstSpan(Wave(step.final_state.size())).last(RnnStep::kWidth);
  return Cat("its final state is ", kept ? "the initial one" : Kind(state),
             "; the weights' gradient is ", Kind(step.weight_gradient));
}

std::string DropoutState(Queue& queue) {
  size_t state_bytes = 0;
  size_t reserve_bytes = 0;
  const TensorDescriptor shape;
  Must(Describe(shape, 1, 1, 4096));
  OTHER(cudnnDropoutGetStatesSize, queue.cudnn(), &state_bytes);
  OTHER(cudnnDropoutGetReserveSpaceSize, shape.get(), &reserve_bytes);
  const auto mask = [&](const DropoutDescriptor& dropout) {
    const OnGpu x(queue, Values(4096, 1)), y(queue, 16384),
        reserve(queue, reserve_bytes);
    OTHER(cudnnDropoutForward, queue.cudnn(), dropout.get(), shape.get(),
          x.get(), shape.get(), y.get(), reserve.get(), reserve_bytes);
    return y.Read();
  };
  const DropoutDescriptor first, second;
  const OnGpu state(queue, state_bytes);
  Must(SL_API(cudnnSetDropoutDescriptor, first.get(), queue.cudnn(), 0.5,
              state.get(), state_bytes, 1));
  const OnGpu moved(queue, state.Read());
  OTHER(cudnnRestoreDropoutDescriptor, second.get(), queue.cudnn(), 0.5,
        moved.get(), state_bytes, 1);
  return Cat(mask(first) == mask(second) ? "gives the same mask"
                                         : "gives another mask",
             " from a copy of its ", state_bytes, " bytes");
}

std::string PoolCap(Queue& queue) {
  constexpr size_t kMebibyte = size_t{1} << 20;
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = 5 * kMebibyte;
  cudaMemPool_t pool = nullptr;
  Must(SL_CUDA(cudaMemPoolCreate, &pool, &properties));
  int given = 0;
  for (void* memory = nullptr;
       given < 256 && SL_CUDA(cudaMallocFromPoolAsync, &memory, kMebibyte, pool,
                              queue.stream())
                          .ok();)
    ++given;
  return Cat("a cap of 5 MiB gives ", given, " MiB");
}

std::string DeviceProperties(Queue& queue) {
  cudnnBackendDescriptor_t properties = nullptr;
  cudnnHandle_t cudnn = queue.cudnn();
  int64_t bytes = 0;
  OTHER(cudnnBackendCreateDescriptor, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR,
        &properties);
  OTHER(cudnnBackendSetAttribute, properties, CUDNN_ATTR_DEVICEPROP_HANDLE,
        CUDNN_TYPE_HANDLE, 1, static_cast<const void*>(&cudnn));
  OTHER(cudnnBackendFinalize, properties);
  OTHER(cudnnBackendGetAttribute, properties,
        CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, 0, &bytes,
        nullptr);
  std::string json(bytes, ' ');
  OTHER(cudnnBackendGetAttribute, properties,
        CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, bytes,
        &bytes, json.data());
  return json;
}

std::string PoolingTie(Queue& queue) {
  const SL_DESCRIPTOR(Pooling) pool;
  const TensorDescriptor in, out;
  Must(SL_API(cudnnSetTensor4dDescriptor, in.get(), CUDNN_TENSOR_NHWC,
              CUDNN_DATA_FLOAT, 1, 2, 1, 2));
  Must(SL_API(cudnnSetTensor4dDescriptor, out.get(), CUDNN_TENSOR_NHWC,
              CUDNN_DATA_FLOAT, 1, 2, 1, 1));
  Must(SL_API(cudnnSetPooling2dDescriptor, pool.get(),
              CUDNN_POOLING_MAX_DETERMINISTIC, CUDNN_PROPAGATE_NAN, 1, 2, 0, 0,
              1, 2));
  const OnGpu x(queue, Values(4, 1)), y(queue, Values(2, 1)),
      dx(queue, Values(4));
  const float one = 1;
  Must(SL_API(cudnnPoolingBackward, queue.cudnn(), pool.get(), &one, out.get(),
              y.get(), out.get(), y.get(), in.get(), x.get(), &one, in.get(),
              dx.get()));
  return dx.Read() == Values{1, 1, 0, 0} ? "the first" : "not just the first";
}

struct Probe {
  std::string question;
  std::function<std::string(Queue&)> ask;
  // Empty if the back end works with any answer.
  std::string needed = {};
};

int RunProbes() {
  const std::vector<Probe> probes = {
      {"cuDNN's upload of an RNN's lengths", LengthsUpload},
      {"the padding of dx",
       [](Queue& queue) {
         return Kind(absl::MakeConstSpan(RnnStep(queue, 3, 0).input_gradient)
                         .last(RnnStep::kWidth));
       }},
      {"an RNN step, run twice",
       [](Queue& queue) {
         return RnnStep(queue, 3, 0).weight_gradient ==
                        RnnStep(queue, 3, 0).weight_gradient
                    ? "repeats"
                    : "differs";
       },
       "repeats"},
      {"of equal values in pooling", PoolingTie, "the first"},
      {"CTC's gradient past a row's frames, which was NaN",
       [](Queue& queue) {
         return Kind(absl::MakeConstSpan(CtcStep(queue, 1).second).last(8));
       }},
      {"saved dropout state", DropoutState},
      {"a memory pool", PoolCap},
      {"device properties, for planning without a GPU", DeviceProperties},
      // Last, since these may corrupt the GPU's context.
      {"the weights' gradient, with NaN in the padding",
       [](Queue& queue) {
         return Kind(RnnStep(queue, 3, NAN).weight_gradient);
       }},
      {"CTC's cost of no labels, which should be 4.159",
       [](Queue& queue) { return Cat(CtcStep(queue, 0).first); }},
      {"an RNN's row of no steps", RowOfNoSteps},
  };
  const StartUp start = Start({});
  if (!start.queue) {
    std::cout << start.diagnosis.status().message() << '\n';
    return 1;
  }
  int status = 0;
  for (const auto& [question, ask, needed] : probes) {
    const absl::StatusOr<std::string> answer = Guard([&, &ask = ask] {
      return absl::StatusOr<std::string>(ask(*start.queue));
    });
    std::cout << question << ": "
              << answer.value_or(std::string(answer.status().message())) << '\n'
              << std::flush;
    if (needed.empty() || answer.value_or("") == needed) continue;
    std::cout << "  but the back end needs: " << needed << '\n';
    status = 1;
  }
  return status;
}

}  // namespace
}  // namespace shapeline::nn::internal::cuda

// NOLINTNEXTLINE(bugprone-exception-escape): only if the host has no memory.
int main() { return shapeline::nn::internal::cuda::RunProbes(); }
