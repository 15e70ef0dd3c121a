// A tensor as a value of a ValueStore. docs/formats.md describes the encoding.
#pragma once

#include <optional>
#include <string_view>

#include "shapeline/pipeline/internal/cache/value_store.h"

namespace shapeline::internal {

void PutTensor(ValueStore& store, const Hash128& key, const TensorRef& values);

// One thread's memory for reading them.
class TensorReader {
 public:
  // It lives until the next call.
  std::optional<TensorRef> Get(ValueStore& store, const Hash128& key,
                               DType dtype, int rank);

 private:
  Tensor buffer_;
  Tensor strings_;
};

}  // namespace shapeline::internal
