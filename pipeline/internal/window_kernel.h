#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/column.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

struct WindowCall {
  const Column& input;
  Scratch& scratch;
  const Visit& visit;
  const Shape& extents;  // Of the whole output.
};

// The kernel of an op with one input and one output that can compute a part of
// its output, bit for bit as Run would, from a part of its input.
class WindowKernel : public Kernel {
 public:
  // Writes a window into the corner of `out`. Returns false if this window of
  // this record has no short cut, and Run is needed.
  virtual absl::StatusOr<bool> FillWindow(const WindowCall& call,
                                          const Window& window,
                                          const MutableTensorRef& out) = 0;

  // As Column::PartLength.
  virtual int64_t PartLength(const Shape& /*input*/, int64_t /*part*/) const {
    return kAny;
  }

  // The interval of the input that one of the output depends on.
  virtual Interval InputInterval(Interval /*output*/) const { return {}; }
};

}  // namespace shapeline::internal
