#pragma once

#include <cstdint>

#include "shapeline/pipeline/internal/column.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

struct WindowCall {
  const Column& input;  // The one that this output follows from.
  Scratch& scratch;
  const Visit& visit;
  const Shape& extents;  // Of the whole output.
  int output;
  absl::Span<const ColumnPtr> inputs;
  Random draws;  // As Run would get them.
};

// A kernel that can compute a part of an output, bit for bit as Run would, from
// a part of an input. Its op has one input, or one for each output.
class WindowKernel : public Kernel {
 public:
  // Writes a window into the corner of `out`. Returns false if this window of
  // this record has no short cut, and Run is needed.
  virtual absl::StatusOr<bool> FillWindow(const WindowCall& call,
                                          const Window& window,
                                          const MutableTensorRef& out) = 0;

  // Whether even a whole output needs only a part of its input, as a crop does.
  virtual bool Narrows() const { return false; }

  // As Column::PartLength.
  virtual int64_t PartLength(const Shape& /*input*/, int64_t /*part*/) const {
    return kAny;
  }

  // The interval of the input that one of the output depends on.
  virtual Interval InputInterval(Interval /*output*/) const { return {}; }
};

}  // namespace shapeline::internal
