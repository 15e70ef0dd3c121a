// All that the built-in ops and decoders may use of the pipeline's inside:
//
// - WindowKernel, to compute a part of an output from a part of an input;
// - Window, and the functions that copy and check parts of tensors;
// - Label, to name the user's line in a message.
#pragma once

// IWYU pragma: begin_exports
#include "shapeline/pipeline/internal/graph/display.h"
#include "shapeline/pipeline/internal/map/window_kernel.h"
#include "shapeline/pipeline/internal/records/value_range.h"
#include "shapeline/pipeline/internal/records/window.h"
// IWYU pragma: end_exports
