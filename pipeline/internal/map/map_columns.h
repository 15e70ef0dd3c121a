#pragma once

#include <memory>

#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/map/bound_op.h"

namespace shapeline::internal {

// Notes on `node` what running `op` means for fingerprints and the index.
void NoteOp(const BoundOp& op, const Where& where, Node& node);

// Checks and measures the stage's input for `op`, and returns it with the op's
// outputs among its columns and without the records that are bad.
Records OpenMap(Opening& opening, const std::shared_ptr<const BoundOp>& op);

// The first output of an op that is not measured, over the stage's input.
ColumnPtr MapColumn(Opening& opening, std::shared_ptr<const BoundOp> op);

}  // namespace shapeline::internal
