#pragma once

#include <cstdint>
#include <optional>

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

// Where an output lies within its input, in bytes.
struct Placement {
  int64_t offset = 0;
  int64_t pitch = 0;  // As in Addresses.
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

  // After Measure, of an op that opens a path: whether a part of that file
  // costs no more than its share of the whole.
  virtual bool Seeks() const { return false; }

  // For an output that is, in every record, the same part of a dense input.
  virtual std::optional<Placement> Within(const FieldSpec& /*input*/,
                                          const FieldSpec& /*output*/,
                                          int /*index*/) const {
    return std::nullopt;
  }

  // As Column::PartLength.
  virtual int64_t PartLength(const Shape& /*input*/, int64_t /*part*/) const {
    return kAny;
  }

  // The interval of the input that one of the output depends on.
  virtual Interval InputInterval(Interval /*output*/) const { return {}; }
};

}  // namespace shapeline::internal
