// All that a source of records may use of the pipeline's inside: AddStage, its
// OpenState, and the Column, Provenance and Records that it opens as.
#pragma once

// IWYU pragma: begin_exports
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/open/word_table.h"
#include "shapeline/pipeline/internal/records/column.h"
#include "shapeline/pipeline/internal/records/records.h"
#include "shapeline/pipeline/internal/records/value_range.h"
// IWYU pragma: end_exports
