// Running MapBatch stages. Each output is a GeneratedColumn, so that layout,
// Select and Rename treat it as any other field.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "shapeline/pipeline/internal/map/bound_op.h"
#include "shapeline/pipeline/internal/plan/batch_data.h"

namespace shapeline::internal {

struct BatchMap {
  struct Field {
    FieldSpec spec;
    ColumnPtr column;
    int index = 0;  // In the batch. AddFieldsOfBatchMaps sets it.
  };

  std::shared_ptr<const BoundOp> op;
  std::vector<Field> inputs;
  std::vector<Field> outputs;
  std::string stage;
  uint64_t stage_seed = 0;
  int timer = 0;
};

// Leaves out the stages whose results nothing needs. What the others read and
// write, but `spec` lacks, is appended to it and to the columns.
Spec AddFieldsOfBatchMaps(Spec spec, Records& records);

// Needs all other fields, with their filler.
absl::Status RunBatchMaps(Scratch& loading, BatchData& batch);

}  // namespace shapeline::internal
