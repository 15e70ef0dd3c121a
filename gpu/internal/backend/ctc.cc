// cuDNN takes the rows of 1 to 255 labels. The others go to the CPU, which
// makes the step wait for the GPU.
#include <algorithm>
#include <vector>

#include "shapeline/gpu/internal/backend/cuda_backend.h"
#include "shapeline/gpu/internal/runtime/descriptor.h"
#include "shapeline/train/internal/backend/cpu/cpu_backend.h"

namespace shapeline::nn::internal::cuda {
namespace {

using CtcDescriptor = SL_DESCRIPTOR(CTCLoss);

constexpr int kMaxLabels = 255;
constexpr cudnnCTCLossAlgo_t kCtcAlgorithm = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;

// The rows that cuDNN takes, in its layout.
struct CtcCall {
  CtcCall(const Extents& logits, const Extents& label_extents, Floats scratch)
      : rest(logits) {
    for (int64_t row = 0; row < logits.rows; ++row) {
      const int64_t count = label_extents.lengths[row];
      if (count < 1 || count > kMaxLabels || count > logits.lengths[row])
        continue;
      chosen.insert(chosen.end(),
                    {static_cast<int32_t>(row), static_cast<int32_t>(count)});
      frames.push_back(static_cast<int>(logits.lengths[row]));
      counts.push_back(static_cast<int>(count));
      rest.lengths[row] = 0;
      // Planning knows no labels, so these stand in.
      for (int i = 0; i < count; ++i)
        labels.push_back(1 +
                         i % std::max(static_cast<int>(logits.width) - 1, 1));
    }
    const int64_t longest = frames.empty() ? 0 : std::ranges::max(frames);
    numbers = longest * rows() * logits.width;
    if (numbers > 0) status = CheckNumbers(numbers);
    if (numbers > 0 && status.ok()) {
      status.Update(Describe(shape, longest, rows(), logits.width));
      status.Update(SL_API(cudnnSetCTCLossDescriptor_v9, descriptor.get(),
                           CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                           CUDNN_CTC_ZERO_OOB_GRADIENTS, kMaxLabels));
    }
    BumpAllocator allocator(scratch);
    cudnn_logits = allocator.Take(numbers);
    cudnn_gradient = allocator.Take(numbers);
    costs = allocator.Take(rows());
    fixed_size = allocator.used();
  }

  int64_t rows() const { return std::ssize(frames); }

  absl::StatusOr<size_t> WorkBytes(const Queue& queue) const {
    size_t bytes = 0;
    if (numbers == 0) return bytes;
    SL_RETURN_IF_ERROR(status);
    SL_RETURN_IF_ERROR(queue.Select());
    SL_RETURN_IF_ERROR(SL_API(cudnnGetCTCLossWorkspaceSize, queue.cudnn(),
                              shape.get(), shape.get(), labels.data(),
                              counts.data(), frames.data(), kCtcAlgorithm,
                              descriptor.get(), &bytes));
    return bytes;
  }

  void SetLabels(const Operand& target, int32_t blank) {
    auto next = labels.begin();
    for (int64_t row = 0; row < rows(); ++row) {
      for (const int32_t id : target.ids.subspan(
               target.extents.Offset(chosen[2 * row]), counts[row])) {
        *next++ = WithBlankFirst(id, blank);
      }
    }
  }

  Extents rest;  // The logits, as if they had only the other rows.
  std::vector<int32_t> chosen;
  std::vector<int> frames;
  std::vector<int> counts;
  std::vector<int> labels;
  int64_t numbers = 0;
  absl::Status status;
  TensorDescriptor shape;
  CtcDescriptor descriptor;
  Floats cudnn_logits;
  Floats cudnn_gradient;
  Floats costs;
  int64_t fixed_size = 0;  // cuDNN's workspace follows.
};

// The gradient from the CPU, and then its loss.
int64_t CpuResultSize(const Extents& logits) { return logits.elements() + 1; }

}  // namespace

WorkspaceSize CudaBackend::CtcWorkspace(const Extents& logits,
                                        const Extents& labels) {
  const CtcCall call(logits, labels, {});
  // If cuDNN refuses, all rows go to the CPU.
  return {.scratch =
              std::max(CpuResultSize(logits),
                       call.fixed_size +
                           FloatsFor(call.WorkBytes(*queue_).value_or(0)))};
}

void CudaBackend::Ctc(const Operand& logits, const Operand& labels,
                      int32_t blank, LossResults results, Workspace space) {
  CtcCall call(logits.extents, labels.extents, space.scratch);
  const absl::StatusOr<size_t> planned = call.WorkBytes(*queue_);
  call.SetLabels(labels, blank);
  const absl::StatusOr<size_t> needed = call.WorkBytes(*queue_);
  Operand rest = logits;
  if (call.numbers > 0 && planned.ok() && needed.ok() && *needed <= *planned) {
    rest.extents = call.rest;
    const CtcLayout layout = {queue_->PositionsOf(logits.extents), call.rows(),
                              queue_->Table(call.chosen), blank};
    queue_->Launch(call.numbers,
                   GatherFrames{layout, logits.values, call.cudnn_logits});
    Zero(call.cudnn_gradient, call.numbers);
    queue_->Do([&] {
      return SL_API(
          cudnnCTCLoss, queue_->cudnn(), call.shape.get(),
          call.cudnn_logits.address(), call.labels.data(), call.counts.data(),
          call.frames.data(), call.costs.address(), call.shape.get(),
          call.cudnn_gradient.address(), kCtcAlgorithm, call.descriptor.get(),
          (space.scratch + call.fixed_size).address(), *needed);
    });
    queue_->Sum(
        call.numbers,
        CtcTerm{layout, call.cudnn_logits, call.cudnn_gradient, call.costs,
                logits.gradient, results.scale, results.mask},
        results.sums);
  }
  if (rest.extents.real_positions() > 0)
    CtcOnCpu(rest, labels, blank, results, space.scratch);
}

void CudaBackend::CtcOnCpu(const Operand& logits, const Operand& labels,
                           int32_t blank, LossResults results, Floats scratch) {
  const Extents& extents = logits.extents;
  const int64_t size = extents.elements();
  queue_->Do([&]() -> absl::Status {
    if (!cpu_) {
      SL_ASSIGN_OR_RETURN(cpu_, cpu::MakeCpuBackend(/*threads=*/0));
    }
    std::vector<float> values(size);
    std::vector<float> result(CpuResultSize(extents));
    std::vector<float> work(
        cpu_->CtcWorkspace(extents, labels.extents).scratch);
    SL_RETURN_IF_ERROR(Download(logits.values, absl::MakeSpan(values)));
    const Floats gradient(result.data());
    cpu_->Ctc({{Floats(values.data()), logits.gradient ? gradient : Floats()},
               extents},
              labels, blank,
              {results.scale, gradient + size, results.host_mask},
              {.scratch = Floats(work.data())});
    queue_->Upload<float>(result, scratch);
    return absl::OkStatus();
  });
  queue_->AddRows(1, 1, scratch + size, results.sums);
  if (logits.gradient) queue_->AddRows(1, size, scratch, logits.gradient);
}

}  // namespace shapeline::nn::internal::cuda
