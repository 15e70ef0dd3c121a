// Convolution and pooling. cuDNN 9 has deprecated these calls in favour of its
// graph API, so they are all in this file.
#include <algorithm>
#include <array>
#include <utility>

#include "shapeline/gpu/internal/backend/cuda_backend.h"
#include "shapeline/gpu/internal/runtime/descriptor.h"

namespace shapeline::nn::internal::cuda {

using FilterDescriptor = SL_DESCRIPTOR(Filter);
using ConvolutionDescriptor = SL_DESCRIPTOR(Convolution);
using PoolingDescriptor = SL_DESCRIPTOR(Pooling);

struct ConvolutionPlan {
  template <typename Algorithm>
  struct Choice {
    // Each has its own, which holds the kind of arithmetic.
    ConvolutionDescriptor convolution;
    Algorithm algorithm = {};
    size_t bytes = 0;
  };

  // cuDNN pads both ends alike. Where that will not do, it is given a copy of
  // the input within margins; otherwise this has no rows.
  Extents margined;
  int64_t taps = 0;
  int64_t weights = 0;
  TensorDescriptor x;
  TensorDescriptor y;
  FilterDescriptor filter;
  Choice<cudnnConvolutionFwdAlgo_t> forward;
  Choice<cudnnConvolutionBwdDataAlgo_t> to_input;
  Choice<cudnnConvolutionBwdFilterAlgo_t> to_filter;
};

namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;
// An algorithm may take this much, and eight times its tensors.
constexpr size_t kFreeWorkspaceBytes = size_t{64} << 20;

// cuDNN runs only 2-D windows, so a sequence is an image of height 1.
std::pair<WindowAxis, WindowAxis> DownAndAcross(const Window& window,
                                                const Extents& x) {
  return x.step_axes == 2 ? std::pair(window.steps, window.columns)
                          : std::pair(WindowAxis(), window.steps);
}

absl::Status DescribeImages(const TensorDescriptor& tensor, const Extents& x) {
  SL_RETURN_IF_ERROR(CheckNumbers(x.elements()));
  const bool image = x.step_axes == 2;
  return SL_API(cudnnSetTensor4dDescriptor, tensor.get(), CUDNN_TENSOR_NHWC,
                CUDNN_DATA_FLOAT, x.rows, x.width, image ? x.steps : 1,
                image ? x.columns : x.steps);
}

bool PadsAlike(const WindowAxis& slide, int64_t inputs, int64_t outputs) {
  const int64_t starts = inputs + 2 * slide.zeros_before - slide.reach();
  return starts > 0 && CeilDivide(starts, slide.stride) == outputs;
}

// Takes the first of cuDNN's suggestions that works, is no less exact than
// allowed, repeats bit for bit and is modest with memory. Failing that it gives
// up the last two, in turn.
template <typename Result, typename Choice, typename Suggest, typename Measure>
absl::Status Choose(cudnnMathType_t math, size_t max_bytes, Choice& choice,
                    const Suggest& suggest, const Measure& measure) {
  std::array<Result, 16> results = {};
  int count = 0;
  SL_RETURN_IF_ERROR(
      SL_API(cudnnSetConvolutionMathType, choice.convolution.get(), math));
  SL_RETURN_IF_ERROR(suggest(choice.convolution.get(), results.size(), &count,
                             results.data()));
  absl::Status failure =
      absl::UnimplementedError("cuDNN has no algorithm for these extents");
  for (const int relaxations : {0, 1, 2}) {
    for (const Result& result : absl::MakeSpan(results).first(count)) {
      if (result.status != CUDNN_STATUS_SUCCESS ||
          result.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ||
          (result.determinism != CUDNN_DETERMINISTIC && relaxations < 2)) {
        continue;
      }
      // Taking the suggested kind in all cases could bring TF32 back.
      SL_RETURN_IF_ERROR(
          SL_API(cudnnSetConvolutionMathType, choice.convolution.get(),
                 math == CUDNN_FMA_MATH ? math : result.mathType));
      choice.algorithm = result.algo;
      const absl::Status measured =
          measure(choice.convolution.get(), choice.algorithm, &choice.bytes);
      // Then the extents are not to blame.
      if (IsTransient(measured)) failure = measured;
      if (measured.ok() && (choice.bytes <= max_bytes || relaxations > 0)) {
        return absl::OkStatus();
      }
    }
  }
  return failure;
}

absl::Status ChooseAlgorithms(const Queue& queue, size_t max_bytes,
                              ConvolutionPlan& plan) {
  cudnnHandle_t cudnn = queue.cudnn();
  cudnnTensorDescriptor_t x = plan.x.get();
  cudnnTensorDescriptor_t y = plan.y.get();
  cudnnFilterDescriptor_t filter = plan.filter.get();
  SL_RETURN_IF_ERROR(Choose<cudnnConvolutionFwdAlgoPerf_t>(
      queue.math(), max_bytes, plan.forward,
      [&](auto convolution, auto... out) {
        return SL_API(cudnnGetConvolutionForwardAlgorithm_v7, cudnn, x, filter,
                      convolution, y, out...);
      },
      [&](auto convolution, auto... rest) {
        return SL_API(cudnnGetConvolutionForwardWorkspaceSize, cudnn, x, filter,
                      convolution, y, rest...);
      }));
  SL_RETURN_IF_ERROR(Choose<cudnnConvolutionBwdDataAlgoPerf_t>(
      queue.math(), max_bytes, plan.to_input,
      [&](auto convolution, auto... out) {
        return SL_API(cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnn,
                      filter, y, convolution, x, out...);
      },
      [&](auto convolution, auto... rest) {
        return SL_API(cudnnGetConvolutionBackwardDataWorkspaceSize, cudnn,
                      filter, y, convolution, x, rest...);
      }));
  return Choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
      queue.math(), max_bytes, plan.to_filter,
      [&](auto convolution, auto... out) {
        return SL_API(cudnnGetConvolutionBackwardFilterAlgorithm_v7, cudnn, x,
                      y, convolution, filter, out...);
      },
      [&](auto convolution, auto... rest) {
        return SL_API(cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnn, x,
                      y, convolution, filter, rest...);
      });
}

absl::StatusOr<ConvolutionPlan> PlanConvolution(const Queue& queue,
                                                const Window& window,
                                                const Extents& x,
                                                const Extents& y) {
  SL_RETURN_IF_ERROR(queue.Select());
  ConvolutionPlan plan;
  plan.taps = window.steps.kernel * window.columns.kernel;
  plan.weights = plan.taps * x.width * y.width;
  const bool direct = PadsAlike(window.steps, x.steps, y.steps) &&
                      PadsAlike(window.columns, x.columns, y.columns);
  if (!direct) {
    plan.margined = {x.step_axes, x.rows, x.steps + window.steps.reach(),
                     x.columns + window.columns.reach(), x.width};
  }
  SL_RETURN_IF_ERROR(DescribeImages(plan.x, direct ? x : plan.margined));
  SL_RETURN_IF_ERROR(DescribeImages(plan.y, y));
  const auto [down, across] = DownAndAcross(window, x);
  SL_RETURN_IF_ERROR(SL_API(cudnnSetFilter4dDescriptor, plan.filter.get(),
                            CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, y.width,
                            x.width, down.kernel, across.kernel));
  for (const ConvolutionDescriptor* choice :
       {&plan.forward.convolution, &plan.to_input.convolution,
        &plan.to_filter.convolution}) {
    SL_RETURN_IF_ERROR(SL_API(cudnnSetConvolution2dDescriptor, choice->get(),
                              direct ? down.zeros_before : 0,
                              direct ? across.zeros_before : 0, down.stride,
                              across.stride, down.dilation, across.dilation,
                              CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  }
  SL_RETURN_IF_ERROR(ChooseAlgorithms(
      queue,
      kFreeWorkspaceBytes +
          8 * (x.elements() + y.elements() + plan.weights) * kFloatBytes,
      plan));
  return plan;
}

// A plan, on one call's memory.
struct ConvolutionCall {
  static absl::StatusOr<ConvolutionCall> Of(const Queue& queue,
                                            RecentCache<ConvolutionPlan>& plans,
                                            const Window& window,
                                            const Extents& x, const Extents& y,
                                            Workspace space) {
    std::vector<int64_t> key = {x.step_axes, x.rows,  x.steps,   x.columns,
                                x.width,     y.steps, y.columns, y.width};
    for (const WindowAxis& slide : {window.steps, window.columns}) {
      key.insert(key.end(), {slide.kernel, slide.stride, slide.dilation,
                             slide.zeros_before});
    }
    ConvolutionCall call;
    SL_ASSIGN_OR_RETURN(call.plan, plans.Get(key, [&] {
      return PlanConvolution(queue, window, x, y);
    }));
    const ConvolutionPlan& plan = *call.plan;
    BumpAllocator scratch(space.scratch);
    call.margined = scratch.Take(plan.margined.elements());
    call.dfilter = scratch.Take(plan.weights);
    call.work = scratch.Take(FloatsFor(std::max(
        {plan.forward.bytes, plan.to_input.bytes, plan.to_filter.bytes})));
    call.filter = space.reserve;
    call.size = {scratch.used(), plan.weights};
    return call;
  }

  // The input as cuDNN reads it.
  Floats Input(Queue& queue, const Window& window, const Operand& x) const {
    if (!margined) return x.values;
    queue.Launch(plan->margined.elements(),
                 CopyPositions{GridOf(x.extents),
                               x.values,
                               {GridOf(plan->margined)},
                               margined,
                               x.extents.width,
                               0,
                               /*add=*/false,
                               Coordinates{0, -window.steps.zeros_before,
                                           -window.columns.zeros_before, 0}});
    return margined;
  }

  std::shared_ptr<const ConvolutionPlan> plan;
  Floats filter;  // With channels last, as cuDNN's fast kernels want it.
  Floats dfilter;
  Floats margined;
  Floats work;
  WorkspaceSize size;
};

struct Pooling {
  absl::Status Describe(const Window& window, const Extents& in,
                        const Extents& out) const {
    SL_RETURN_IF_ERROR(DescribeImages(x, in));
    SL_RETURN_IF_ERROR(DescribeImages(y, out));
    const auto [down, across] = DownAndAcross(window, in);
    return SL_API(cudnnSetPooling2dDescriptor, pool.get(),
                  CUDNN_POOLING_MAX_DETERMINISTIC, CUDNN_PROPAGATE_NAN,
                  down.kernel, across.kernel, 0, 0, down.stride, across.stride);
  }

  PoolingDescriptor pool;
  TensorDescriptor x;
  TensorDescriptor y;
};

}  // namespace

WorkspaceSize CudaBackend::ConvolutionWorkspace(const Window& window,
                                                const Extents& x,
                                                const Extents& y) {
  if (y.elements() == 0) return {};
  const auto call =
      ConvolutionCall::Of(*queue_, convolutions_, window, x, y, {});
  return call.ok() ? call->size : WorkspaceSize{.status = call.status()};
}

void CudaBackend::ConvolutionForward(const Window& window, const Operand& x,
                                     const WeightAndBias& weights,
                                     const Operand& y, Workspace space) {
  if (y.extents.elements() == 0) return;
  queue_->Do([&]() -> absl::Status {
    SL_ASSIGN_OR_RETURN(const auto call,
                        ConvolutionCall::Of(*queue_, convolutions_, window,
                                            x.extents, y.extents, space));
    const ConvolutionPlan& plan = *call.plan;
    queue_->Launch(
        plan.weights,
        TransposeFilter{x.extents.width, plan.taps, weights.weight.values,
                        call.filter, /*backward=*/false});
    const Floats input = call.Input(*queue_, window, x);
    return SL_API(cudnnConvolutionForward, queue_->cudnn(), &kOne, plan.x.get(),
                  input.address(), plan.filter.get(), call.filter.address(),
                  plan.forward.convolution.get(), plan.forward.algorithm,
                  call.work.address(), plan.forward.bytes, &kZero, plan.y.get(),
                  y.values.address());
  });
  queue_->Launch(y.extents.elements(), Mask{queue_->PositionsOf(y.extents),
                                            y.values, weights.bias.values});
}

void CudaBackend::ConvolutionBackward(const Window& window, const Operand& x,
                                      const WeightAndBias& weights,
                                      const Operand& y, Workspace space) {
  if (y.extents.elements() == 0) return;
  queue_->AddRows(PositionCount(y.extents), y.extents.width, y.gradient,
                  weights.bias.gradient);
  queue_->Do([&]() -> absl::Status {
    SL_ASSIGN_OR_RETURN(const auto call,
                        ConvolutionCall::Of(*queue_, convolutions_, window,
                                            x.extents, y.extents, space));
    const ConvolutionPlan& plan = *call.plan;
    const Floats input = call.Input(*queue_, window, x);
    SL_RETURN_IF_ERROR(SL_API(
        cudnnConvolutionBackwardFilter, queue_->cudnn(), &kOne, plan.x.get(),
        input.address(), plan.y.get(), y.gradient.address(),
        plan.to_filter.convolution.get(), plan.to_filter.algorithm,
        call.work.address(), plan.to_filter.bytes, &kZero, plan.filter.get(),
        call.dfilter.address()));
    queue_->Launch(
        plan.weights,
        TransposeFilter{x.extents.width, plan.taps, weights.weight.gradient,
                        call.dfilter, /*backward=*/true});
    if (!x.gradient) return absl::OkStatus();

    const Floats dx = call.margined ? call.margined : x.gradient;
    SL_RETURN_IF_ERROR(SL_API(
        cudnnConvolutionBackwardData, queue_->cudnn(), &kOne, plan.filter.get(),
        call.filter.address(), plan.y.get(), y.gradient.address(),
        plan.to_input.convolution.get(), plan.to_input.algorithm,
        call.work.address(), plan.to_input.bytes,
        call.margined ? &kZero : &kOne, plan.x.get(), dx.address()));
    if (call.margined) {
      queue_->Launch(
          x.extents.elements(),
          CopyPositions{GridOf(plan.margined), dx,
                        queue_->PositionsOf(x.extents), x.gradient,
                        x.extents.width, 0, /*add=*/true,
                        Coordinates{0, window.steps.zeros_before,
                                    window.columns.zeros_before, 0}});
    } else {
      ZeroPadding(x.extents, dx);
    }
    return absl::OkStatus();
  });
}

WorkspaceSize CudaBackend::MaxPoolWorkspace(const Extents& x) {
  return {.status = CheckNumbers(x.elements())};
}

void CudaBackend::MaxPoolForward(const Window& window, const Operand& x,
                                 const Operand& y) {
  if (y.extents.elements() == 0) return;
  queue_->Do([&] {
    const Pooling call;
    SL_RETURN_IF_ERROR(call.Describe(window, x.extents, y.extents));
    return SL_API(cudnnPoolingForward, queue_->cudnn(), call.pool.get(), &kOne,
                  call.x.get(), x.values.address(), &kZero, call.y.get(),
                  y.values.address());
  });
  ZeroPadding(y.extents, y.values);
}

// A window that was masked may match no input, but its gradient is zero.
void CudaBackend::MaxPoolBackward(const Window& window, const Operand& x,
                                  const Operand& y) {
  if (y.extents.elements() == 0) return;
  queue_->Do([&] {
    const Pooling call;
    SL_RETURN_IF_ERROR(call.Describe(window, x.extents, y.extents));
    return SL_API(cudnnPoolingBackward, queue_->cudnn(), call.pool.get(), &kOne,
                  call.y.get(), y.values.address(), call.y.get(),
                  y.gradient.address(), call.x.get(), x.values.address(), &kOne,
                  call.x.get(), x.gradient.address());
  });
}

}  // namespace shapeline::nn::internal::cuda
