// Each head of each row is a task. The reserve keeps the shares that it gives
// to the keys, and the scratch their gradients.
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
  int64_t offset = 0;  // Of its shares.

  int64_t size() const { return Aligned(queries * keys); }
  Matrix Shares(Floats all) const {
    return RowMajor(all.address() + offset, queries, keys);
  }
  // Its real steps and its channels, of a value or a gradient.
  Matrix Part(const Extents& extents, Floats x) const {
    const int64_t width = extents.width / heads;
    return RowMajor(x.address() + extents.Offset(row), extents.lengths[row],
                    extents.width)
        .Columns(index * width, width);
  }
  Matrix Values(const Operand& x) const { return Part(x.extents, x.values); }
  Matrix Gradient(const Operand& x) const {
    return Part(x.extents, x.gradient);
  }
};

std::vector<Head> HeadsOf(const Attending& attending) {
  std::vector<Head> heads;
  int64_t offset = 0;
  for (int64_t row = 0; row < attending.query.extents.rows; ++row) {
    for (int64_t index = 0; index < attending.heads; ++index) {
      heads.push_back({attending.heads, row, index,
                       attending.query.extents.lengths[row],
                       attending.key.extents.lengths[row], offset});
      offset += heads.back().size();
    }
  }
  return heads;
}

float ScoreScale(const Attending& attending) {
  const int64_t width = attending.query.extents.width / attending.heads;
  return 1 / std::sqrt(static_cast<float>(width));
}

}  // namespace

Space CpuBackend::AttentionSpace(const Attending& attending) {
  int64_t size = 0;
  for (const Head& head : HeadsOf(attending)) size += head.size();
  return {.scratch = size, .reserve = size};
}

void CpuBackend::AttentionForward(const Attending& attending, const Operand& y,
                                  Workspace space) {
  const std::vector<Head> heads = HeadsOf(attending);
  const float scale = ScoreScale(attending);
  workers_.ForEach(std::ssize(heads), [&](int64_t task) {
    const Head& head = heads[task];
    const Matrix shares = head.Shares(space.reserve);
    Multiply(head.Values(attending.query),
             head.Values(attending.key).Transposed(), shares);
    for (int64_t query = 0; head.keys > 0 && query < head.queries; ++query) {
      float* const scores = shares.data + shares.rows[query];
      const int64_t seen =
          attending.causal ? std::min(query + 1, head.keys) : head.keys;
      for (int64_t key = 0; key < seen; ++key) scores[key] *= scale;
      Softmax(seen, scores, scores);
      std::fill(scores + seen, scores + head.keys, 0.0F);
    }
    Multiply(shares, head.Values(attending.value), head.Values(y));
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::AttentionBackward(const Attending& attending, const Operand& y,
                                   Workspace space) {
  const std::vector<Head> heads = HeadsOf(attending);
  const float scale = ScoreScale(attending);
  workers_.ForEach(std::ssize(heads), [&](int64_t task) {
    const Head& head = heads[task];
    const auto add = [&](const Matrix& a, const Matrix& b, const Operand& to) {
      if (to.gradient) Multiply(a, b, head.Gradient(to), {.result = true});
    };
    const Matrix shares = head.Shares(space.reserve);
    const Matrix dscores = head.Shares(space.scratch);
    add(shares.Transposed(), head.Gradient(y), attending.value);
    Multiply(head.Gradient(y), head.Values(attending.value).Transposed(),
             dscores);
    for (int64_t query = 0; query < head.queries; ++query) {
      ThroughSoftmax(head.keys, scale, shares.data + shares.rows[query],
                     dscores.data + dscores.rows[query]);
    }
    add(dscores, head.Values(attending.key), attending.query);
    add(dscores.Transposed(), head.Values(attending.query), attending.key);
  });
}

}  // namespace shapeline::nn::internal::cpu
