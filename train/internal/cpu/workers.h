#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "shapeline/pipeline/internal/thread_pool.h"
#include "shapeline/train/internal/descriptors.h"

namespace shapeline::nn::internal::cpu {

// Shares work among threads. Work is cut into tasks by its shape alone, and no
// two tasks add to the same number, so results do not depend on the threads.
class Workers {
 public:
  explicit Workers(int threads) : pool_(threads) {}

  // Tasks run with denormal numbers flushed to zero: fading gradients are full
  // of them, and each costs as much as a hundred ordinary operations.
  void ForEach(int64_t tasks, absl::FunctionRef<void(int64_t task)> body);

  void MatMul(const Product& product, const float* a, const float* b, float* c);

 private:
  shapeline::internal::ThreadPool pool_;
};

}  // namespace shapeline::nn::internal::cpu
