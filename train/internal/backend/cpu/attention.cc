// Each head of each row is a task. The reserve keeps the probabilities that it
// gives to the keys, and the scratch their gradients.
#include <algorithm>
#include <cmath>
#include <vector>

#include "shapeline/train/internal/backend/cpu/cpu_backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

namespace shapeline::nn::internal::cpu {
namespace {

struct Head {
  int64_t heads = 0;
  int64_t row = 0;
  int64_t index = 0;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t offset = 0;  // Of its probabilities.

  int64_t size() const { return Aligned(queries * keys); }
  Matrix Probabilities(Floats all) const {
    return RowMajor(all.address() + offset, queries, keys);
  }
  // Its real steps and its channels, of a value or a gradient.
  Matrix HeadSlice(const Extents& extents, Floats x) const {
    const int64_t width = extents.width / heads;
    return RowMajor(x.address() + extents.Offset(row), extents.lengths[row],
                    extents.width)
        .Columns(index * width, width);
  }
  Matrix Values(const Operand& x) const {
    return HeadSlice(x.extents, x.values);
  }
  Matrix Gradient(const Operand& x) const {
    return HeadSlice(x.extents, x.gradient);
  }
};

std::vector<Head> HeadsOf(const AttentionArgs& attention) {
  std::vector<Head> heads;
  int64_t offset = 0;
  for (int64_t row = 0; row < attention.query.extents.rows; ++row) {
    for (int64_t index = 0; index < attention.heads; ++index) {
      heads.push_back({attention.heads, row, index,
                       attention.query.extents.lengths[row],
                       attention.key.extents.lengths[row], offset});
      offset += heads.back().size();
    }
  }
  return heads;
}

float ScoreScale(const AttentionArgs& attention) {
  const int64_t width = attention.query.extents.width / attention.heads;
  return 1 / std::sqrt(static_cast<float>(width));
}

}  // namespace

WorkspaceSize CpuBackend::AttentionWorkspace(const AttentionArgs& attention) {
  int64_t size = 0;
  for (const Head& head : HeadsOf(attention)) size += head.size();
  return {.scratch = size, .reserve = size};
}

void CpuBackend::AttentionForward(const AttentionArgs& attention,
                                  const Operand& y, Workspace space) {
  const std::vector<Head> heads = HeadsOf(attention);
  const float scale = ScoreScale(attention);
  workers_.ForEach(std::ssize(heads), [&](int64_t task) {
    const Head& head = heads[task];
    const Matrix probabilities = head.Probabilities(space.reserve);
    Matmul(head.Values(attention.query),
           head.Values(attention.key).Transposed(), probabilities);
    for (int64_t query = 0; head.keys > 0 && query < head.queries; ++query) {
      float* const scores = probabilities.data + probabilities.rows[query];
      const int64_t seen =
          attention.causal ? std::min(query + 1, head.keys) : head.keys;
      for (int64_t key = 0; key < seen; ++key) scores[key] *= scale;
      Softmax(seen, scores, scores);
      std::fill(scores + seen, scores + head.keys, 0.0F);
    }
    Matmul(probabilities, head.Values(attention.value), head.Values(y));
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::AttentionBackward(const AttentionArgs& attention,
                                   const Operand& y, Workspace space) {
  const std::vector<Head> heads = HeadsOf(attention);
  const float scale = ScoreScale(attention);
  workers_.ForEach(std::ssize(heads), [&](int64_t task) {
    const Head& head = heads[task];
    const auto add = [&](const Matrix& a, const Matrix& b, const Operand& to) {
      if (to.gradient) Matmul(a, b, head.Gradient(to), {.result = true});
    };
    const Matrix probabilities = head.Probabilities(space.reserve);
    const Matrix dscores = head.Probabilities(space.scratch);
    add(probabilities.Transposed(), head.Gradient(y), attention.value);
    Matmul(head.Gradient(y), head.Values(attention.value).Transposed(),
           dscores);
    for (int64_t query = 0; query < head.queries; ++query) {
      SoftmaxBackward(head.keys, scale,
                      probabilities.data + probabilities.rows[query],
                      dscores.data + dscores.rows[query]);
    }
    add(dscores, head.Values(attention.key), attention.query);
    add(dscores.Transposed(), head.Values(attention.query), attention.key);
  });
}

}  // namespace shapeline::nn::internal::cpu
