#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "shapeline/pipeline/internal/records/column.h"
#include "shapeline/pipeline/internal/records/value_range.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

// A column over tensors that `record` keeps alive.
class MemoryColumn final : public StoredColumn {
 public:
  MemoryColumn(DType dtype, std::function<TensorRef(int64_t id)> record)
      : StoredColumn(dtype), record_(std::move(record)) {}

  absl::StatusOr<TensorRef> Get(Scratch&, const Visit& visit) const override {
    return record_(visit.id);
  }

  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override;

 private:
  std::function<TensorRef(int64_t)> record_;
};

}  // namespace shapeline::internal
