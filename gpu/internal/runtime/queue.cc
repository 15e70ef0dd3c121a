#include "shapeline/gpu/internal/runtime/queue.h"

#include <algorithm>
#include <utility>

namespace shapeline::nn::internal::cuda {
namespace {

constexpr int64_t kMinTableBytes = int64_t{64} << 10;
// More than one call of a back end takes.
constexpr int64_t kMinTables = 16;
// The rows that one index sums, where there is room for the results.
constexpr int64_t kFanIn = 64;

}  // namespace

absl::StatusOr<std::unique_ptr<Queue>> Queue::Create(
    const CudaOptions& options) {
  std::unique_ptr<Queue> queue(new Queue(options));
  SL_RETURN_IF_ERROR(queue->Start());
  return queue;
}

absl::Status Queue::Start() {
  SL_RETURN_IF_ERROR(Select());
  SL_ASSIGN_OR_RETURN(stream_, MakeStream());
  // First, since this says most clearly that the card is full.
  SL_RETURN_IF_ERROR(partials_.Reserve(2 * kPartialFloats * kFloatBytes));
  SL_RETURN_IF_ERROR(SL_API(cudnnCreate, &cudnn_));
  SL_RETURN_IF_ERROR(SL_API(cudnnSetStream, cudnn_, stream()));
  SL_RETURN_IF_ERROR(SL_API(cublasCreate_v2, &cublas_));
  SL_RETURN_IF_ERROR(SL_API(cublasSetStream_v2, cublas_, stream()));
  return SL_API(
      cublasSetMathMode, cublas_,
      options_.tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
}

Queue::~Queue() {
  if (!stream_) return;
  Select().IgnoreError();
  cudaStreamSynchronize(stream());
  if (cublas_ != nullptr) Api().cublasDestroy_v2(cublas_);
  if (cudnn_ != nullptr) Api().cudnnDestroy(cudnn_);
}

void Queue::Do(absl::FunctionRef<absl::Status()> calls) {
  if (status_.ok()) status_ = Select();
  if (!status_.ok()) return;
  // `calls` may come here too, and its first failure is the one to keep.
  const absl::Status status = calls();
  status_.Update(status);
}

absl::Status Queue::TakeStatus() {
  if (status_.ok()) return status_;
  tables_.clear();  // Some were never uploaded.
  return WithContext(Cat("cuda:", options_.index),
                     std::exchange(status_, absl::OkStatus()));
}

absl::Status Queue::Download(ConstFloats from, absl::Span<float> to) {
  Do([&] {
    if (!to.empty()) {
      SL_RETURN_IF_ERROR(SL_CUDA(cudaMemcpyAsync, to.data(), from.address(),
                                 to.size() * sizeof(float),
                                 cudaMemcpyDeviceToHost, stream()));
    }
    SL_RETURN_IF_ERROR(SL_CUDA(cudaStreamSynchronize, stream()));
    ring_.Rewind();
    return absl::OkStatus();
  });
  return TakeStatus();
}

void Queue::Zero(Floats x, int64_t count) {
  if (count == 0) return;
  Do([&] {
    return SL_CUDA(cudaMemsetAsync, x.address(), 0, count * kFloatBytes,
                   stream());
  });
}

Ints Queue::Table(const std::vector<int32_t>& numbers) {
  if (const auto found = tables_.find(numbers); found != tables_.end())
    return found->second;
  const int64_t bytes = std::ssize(numbers) * int64_t{sizeof(int32_t)};
  if (table_bytes_ + bytes > table_memory_[0].size()) {
    std::swap(table_memory_[0], table_memory_[1]);
    table_bytes_ = 0;
    tables_.clear();
    Do([&] {
      return table_memory_[0].Reserve(
          std::max(kMinTableBytes, kMinTables * bytes));
    });
  }
  if (!status_.ok()) return {};
  const auto table = (table_memory_[0].data() + table_bytes_).As<int32_t>();
  table_bytes_ += bytes;
  Upload<int32_t>(numbers, table);
  return tables_[numbers] = table;
}

Positions Queue::PositionsOf(const Extents& extents) {
  if (extents.real_positions() == PositionCount(extents))
    return {GridOf(extents)};
  std::vector<int32_t> lengths;
  lengths.reserve(2 * extents.rows);
  for (int64_t row = 0; row < extents.rows; ++row) {
    lengths.push_back(static_cast<int32_t>(extents.lengths[row]));
    lengths.push_back(static_cast<int32_t>(extents.column_lengths[row]));
  }
  return {GridOf(extents), Table(lengths)};
}

void Queue::Reduce(int64_t rows, int64_t width, ConstFloats from, Floats sums,
                   SumRows::Result result) {
  for (int half = 1; rows > kFanIn && 2 * width <= kPartialFloats;
       half = 1 - half) {
    const int64_t parts =
        std::min(CeilDivide(rows, kFanIn), kPartialFloats / width);
    Launch(parts * width, SumRows{rows, width, parts, from, Partials(half),
                                  SumRows::Result::kSet});
    rows = parts;
    from = Partials(half);
  }
  Launch(width, SumRows{rows, width, 1, from, sums, result});
}

}  // namespace shapeline::nn::internal::cuda
