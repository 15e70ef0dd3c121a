#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/io/internal/arrow/arrow_fields.h"
#include "shapeline/io/internal/arrow/arrow_stream.h"
#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal::arrow {

// The keys of a table's rows. Strings stay in Arrow's memory.
class KeyColumn {
 public:
  KeyColumn(std::shared_ptr<const Table> table, Field field);

  // It fails for a null and for an empty string.
  absl::StatusOr<std::string_view> Read(int64_t row) const;

  // A row without a key goes by its index.
  Key operator[](int64_t row) const;

  // Refuses equal keys among the rows that are `kept`.
  absl::Status CheckDistinct(absl::FunctionRef<bool(int64_t row)> kept) const;

 private:
  absl::StatusOr<std::string_view> ReadCell(int64_t row) const;

  std::shared_ptr<const Table> table_;
  Field field_;
  // Of integers: their digits, end to end.
  std::string digits_;
  Offsets starts_;
};

}  // namespace shapeline::internal::arrow
