// The layers that are matrix multiplications on cuBLAS. They run over padding
// too, whose zeros add nothing.
#include <algorithm>
#include <cmath>

#include "shapeline/gpu/internal/backend/cuda_backend.h"

namespace shapeline::nn::internal::cuda {
namespace {

// Row-major matrices, one for each of a batch.
struct Matrices {
  Floats data;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_pitch = columns;
  int64_t batch_pitch = 0;
  bool turned = false;

  Matrices Transposed() const {
    return {data, columns, rows, row_pitch, batch_pitch, !turned};
  }
};

enum class Into : uint8_t { kSet, kAdd };

// To cuBLAS, which is column-major, c' = b' a'. With kSet, `a` needs columns.
void Gemm(Queue& queue, const Matrices& a, const Matrices& b, const Matrices& c,
          Into into, int64_t batch = 1) {
  if (!c.data || batch * c.rows * c.columns * a.columns == 0) return;
  const auto operation = [](const Matrices& x) {
    return x.turned ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const float one = 1;
  const float kept = into == Into::kAdd ? 1 : 0;
  queue.Do([&] {
    return SL_API(cublasSgemmStridedBatched_64, queue.cublas(), operation(b),
                  operation(a), c.columns, c.rows, a.columns, &one,
                  b.data.address(), b.row_pitch, b.batch_pitch,
                  a.data.address(), a.row_pitch, a.batch_pitch, &kept,
                  c.data.address(), c.row_pitch, c.batch_pitch, batch);
  });
}

// Scores are [rows, heads, queries, keys]. A GEMM takes one head of all
// rows.
class Heads {
 public:
  explicit Heads(const AttentionArgs& attention)
      : count_(attention.heads),
        rows_(attention.query.extents.rows),
        queries_(attention.query.extents.steps),
        // The two may be padded differently.
        keys_(std::min(attention.key.extents.steps,
                       attention.value.extents.steps)),
        scale_(1 / std::sqrt(static_cast<float>(attention.query.extents.width) /
                             static_cast<float>(count_))) {}

  int64_t rows() const { return rows_; }
  int64_t keys() const { return keys_; }
  int64_t lines() const { return rows_ * count_ * queries_; }
  int64_t size() const { return lines() * keys_; }
  float scale() const { return scale_; }

  Matrices Scores(Floats all, int64_t head) const {
    return {all + head * queries_ * keys_, queries_, keys_, keys_,
            count_ * queries_ * keys_};
  }
  Matrices ByQuery(const Extents& extents, Floats x, int64_t head) const {
    return HeadSlice(extents, x, head, queries_);
  }
  Matrices ByKey(const Extents& extents, Floats x, int64_t head) const {
    return HeadSlice(extents, x, head, keys_);
  }

 private:
  Matrices HeadSlice(const Extents& extents, Floats x, int64_t head,
                     int64_t steps) const {
    const int64_t width = extents.width / count_;
    return {x ? x + head * width : x, steps, width, extents.width,
            extents.Offset(1)};
  }

  int64_t count_;
  int64_t rows_;
  int64_t queries_;
  int64_t keys_;
  float scale_;
};

}  // namespace

void CudaBackend::LinearForward(const Operand& x, const WeightAndBias& weights,
                                const Operand& y) {
  const int64_t positions = PositionCount(x.extents);
  const Matrices weight = {weights.weight.values, y.extents.width,
                           x.extents.width};
  Gemm(*queue_, {x.values, positions, weight.columns}, weight.Transposed(),
       {y.values, positions, weight.rows}, Into::kSet);
  queue_->Launch(y.extents.elements(), Mask{queue_->PositionsOf(y.extents),
                                            y.values, weights.bias.values});
}

void CudaBackend::LinearBackward(const Operand& x, const WeightAndBias& weights,
                                 const Operand& y) {
  const int64_t positions = PositionCount(x.extents);
  const int64_t in = x.extents.width;
  const int64_t out = y.extents.width;
  const Matrices dy = {y.gradient, positions, out};
  queue_->AddRows(positions, out, y.gradient, weights.bias.gradient);
  Gemm(*queue_, dy.Transposed(), {x.values, positions, in},
       {weights.weight.gradient, out, in}, Into::kAdd);
  Gemm(*queue_, dy, {weights.weight.values, out, in},
       {x.gradient, positions, in}, Into::kAdd);
}

WorkspaceSize CudaBackend::AttentionWorkspace(const AttentionArgs& attention) {
  const int64_t size = Heads(attention).size();
  return {.scratch = size, .reserve = size};
}

void CudaBackend::AttentionForward(const AttentionArgs& attention,
                                   const Operand& y, Workspace space) {
  const Heads heads(attention);
  if (heads.size() == 0) {
    Zero(y.values, y.extents.elements());
    return;
  }
  const auto& [count, causal, query, key, value] = attention;
  for (int64_t head = 0; head < count; ++head) {
    Gemm(*queue_, heads.ByQuery(query.extents, query.values, head),
         heads.ByKey(key.extents, key.values, head).Transposed(),
         heads.Scores(space.reserve, head), Into::kSet, heads.rows());
  }
  Positions keys = queue_->PositionsOf(key.extents);
  keys.steps = heads.keys();
  queue_->Launch(heads.lines(),
                 AttentionSoftmax{queue_->PositionsOf(query.extents), keys,
                                  count, causal, heads.scale(), space.reserve});
  for (int64_t head = 0; head < count; ++head) {
    Gemm(*queue_, heads.Scores(space.reserve, head),
         heads.ByKey(value.extents, value.values, head),
         heads.ByQuery(y.extents, y.values, head), Into::kSet, heads.rows());
  }
}

void CudaBackend::AttentionBackward(const AttentionArgs& attention,
                                    const Operand& y, Workspace space) {
  const Heads heads(attention);
  if (heads.size() == 0) return;
  const auto& [count, causal, query, key, value] = attention;
  for (int64_t head = 0; head < count; ++head) {
    const Matrices dy = heads.ByQuery(y.extents, y.gradient, head);
    Gemm(*queue_, heads.Scores(space.reserve, head).Transposed(), dy,
         heads.ByKey(value.extents, value.gradient, head), Into::kAdd,
         heads.rows());
    Gemm(*queue_, dy,
         heads.ByKey(value.extents, value.values, head).Transposed(),
         heads.Scores(space.scratch, head), Into::kSet, heads.rows());
  }
  queue_->Launch(
      heads.lines(),
      SoftmaxBackward{
          heads.keys(), heads.scale(), space.reserve, space.scratch, {}});
  for (int64_t head = 0; head < count; ++head) {
    const Matrices dscores = heads.Scores(space.scratch, head);
    Gemm(*queue_, dscores, heads.ByKey(key.extents, key.values, head),
         heads.ByQuery(query.extents, query.gradient, head), Into::kAdd,
         heads.rows());
    Gemm(*queue_, dscores.Transposed(),
         heads.ByQuery(query.extents, query.values, head),
         heads.ByKey(key.extents, key.gradient, head), Into::kAdd,
         heads.rows());
  }
}

}  // namespace shapeline::nn::internal::cuda
