#pragma once

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "shapeline/pipeline/internal/records/column.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

// One field of the record that a WindowKernel works on. It loads on demand.
class WindowInput {
 public:
  WindowInput(const Column& column, Scratch& scratch, const Visit& visit)
      : column_(column), scratch_(scratch), visit_(visit) {}

  DType dtype() const { return column_.dtype(); }
  absl::StatusOr<Shape> Extents() const {
    return column_.Extents(scratch_, visit_);
  }

  // Writes a window into the corner of `out`.
  absl::Status Fill(const Window& window, const MutableTensorRef& out) const {
    return column_.Fill(scratch_, visit_, window, out);
  }

  // All of it. It lives until the kernel returns.
  absl::StatusOr<TensorRef> Get() const {
    return column_.Get(scratch_, visit_);
  }

 private:
  const Column& column_;
  Scratch& scratch_;
  const Visit& visit_;
};

struct WindowCall {
  WindowInput input;     // The one that this output follows from.
  const Shape& extents;  // Of the whole output.
  int output;
  absl::FunctionRef<WindowInput(int index)> inputs;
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
  // this record has no fast path, and Run is needed.
  virtual absl::StatusOr<bool> FillWindow(const WindowCall& call,
                                          const Window& window,
                                          const MutableTensorRef& out) = 0;

  // Whether even a whole output needs only a part of its input, as a crop does.
  virtual bool Narrows() const { return false; }

  // After Measure, of an op that reads a file: whether a part of that file
  // costs no more than its share of the whole.
  virtual bool Seeks() const { return false; }

  // Of an op that opens a path: whether even a whole output may be a small part
  // of the file.
  virtual bool ReadsSegment() const { return false; }

  // Of an op that opens a path: false if Measure never does.
  virtual bool MeasuresFile() const { return true; }

  // Of an op that reads a file, after Run or FillWindow has succeeded: adds
  // what Measure could not know of the record.
  virtual void CountLoaded(Counts& /*counts*/) const {}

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
