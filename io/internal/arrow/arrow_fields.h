// From a schema and the user's choice of columns to a spec.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/io/from_arrow.h"
#include "shapeline/io/internal/arrow/arrow_schema.h"

namespace shapeline::internal::arrow {

// How one leaf becomes a field.
struct Field {
  // Whether Open reads all its values, and not only their lengths.
  bool read_whole() const {
    return path || (spec.rank() == 0 && spec.dtype != DType::kString);
  }

  Leaf leaf;
  FieldSpec spec;
  // With kAny for each variable.
  Shape extents;
  NullPolicy nulls = NullPolicy::kError;
  bool pad = false;
  bool path = false;
  // Whether its numbers have another type in the table.
  bool converted = false;
};

struct Declaration {
  std::vector<Field> fields;
  std::optional<Field> key;
};

absl::StatusOr<Declaration> Declare(const std::vector<Leaf>& leaves,
                                    const FromArrowOptions& options);

}  // namespace shapeline::internal::arrow
