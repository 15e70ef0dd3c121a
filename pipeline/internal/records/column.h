#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/internal/records/scratch.h"
#include "shapeline/pipeline/internal/records/window.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

// One occurrence of a record. Each epoch, and each repetition within it, is
// another pass, with other orders and draws.
struct Visit {
  int64_t id = 0;
  uint64_t pass = 0;
  uint64_t salt = 0;  // Tells apart the draws of visits within a pass.

  bool operator==(const Visit&) const = default;
};

// A part of the first axis.
struct Interval {
  int64_t begin = 0;
  int64_t end = kUnbounded;
};

bool SameVisits(absl::Span<const Visit> a, absl::Span<const Visit> b);

// The field's extents from `first_axis` on, if all records have the same.
std::optional<Shape> FixedExtents(const FieldSpec& field, int first_axis = 0);

// Where the values of a run of records lie in memory.
struct Addresses {
  std::vector<const std::byte*> starts;
  // The bytes from one index of the first axis to the next, or 0 if dense.
  int64_t pitch = 0;
};

inline bool IsDense(const Addresses* addresses) {
  return addresses != nullptr && addresses->pitch == 0;
}

// What a record is loaded for.
enum class Asked : uint8_t {
  kAlone,  // For itself.
  kWhole,  // All of it, for each of its many parts.
  kPart,   // A window, for each of them.
};

// What loading one part of a record computes anew, if the last was another's.
struct Rework {
  // Up to this many times the work goes unremarked.
  static constexpr int64_t kTolerated = 8;

  int64_t values = 0;
  bool spliced = false;  // Whether they are a piece of a Splice.
};

// The values of one field, for every record. Loading pulls: a column asks the
// columns that it is made from for just the part that it needs. It is immutable
// and shared by all threads.
class Column {
 public:
  explicit Column(DType dtype) : dtype_(dtype) {}
  virtual ~Column() = default;

  DType dtype() const { return dtype_; }

  // Loads nothing, except where a bounded stage is asked with Purpose::kLoad.
  virtual absl::StatusOr<Shape> Extents(Scratch& scratch,
                                        const Visit& visit) const = 0;

  // Writes a window of the record into the corner of `out`.
  virtual absl::Status Fill(Scratch& scratch, const Visit& visit,
                            const Window& window,
                            const MutableTensorRef& out) const = 0;

  // The whole record. It lives until `scratch` turns to another.
  virtual absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                        const Visit& visit) const;

  // Finds a run of records, if they are in memory or cheap to put there. Null
  // if not, or if one fails; with no visits, null if it never succeeds. The
  // result lives until `scratch` turns to another run.
  virtual const Addresses* Locate(Scratch& /*scratch*/,
                                  absl::Span<const Visit> /*visits*/) const {
    return nullptr;
  }

  // Loads nothing.
  virtual Rework FindRework(Scratch& /*scratch*/, const Visit& /*visit*/,
                            Asked /*asked*/) const {
    return {};
  }

  // The true length, along axis 1, of element `part` of the first axis; kAny if
  // it is whole.
  virtual int64_t PartLength(Scratch& /*scratch*/, const Visit& /*visit*/,
                             int64_t /*part*/) const {
    return kAny;
  }

  // Appends the files that an interval of the record comes from.
  virtual void Trace(Scratch& /*scratch*/, const Visit& /*visit*/,
                     Interval /*interval*/,
                     std::vector<std::string>& /*files*/) const {}

 private:
  DType dtype_;
};

using ColumnPtr = std::shared_ptr<const Column>;

// A column that can hand out each record whole at no cost.
class StoredColumn : public Column {
 public:
  using Column::Column;

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override;
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;
  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override = 0;
};

// A column whose records are records of other columns.
class RoutedColumn : public Column {
 public:
  using Column::Column;

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override;
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;
  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override;
  Rework FindRework(Scratch& scratch, const Visit& visit,
                    Asked asked) const override;
  int64_t PartLength(Scratch& scratch, const Visit& visit,
                     int64_t part) const override;
  void Trace(Scratch& scratch, const Visit& visit, Interval interval,
             std::vector<std::string>& files) const override;

 protected:
  struct Target {
    const Column& column;
    Scratch& scratch;
    Visit visit;
  };

  virtual Target Route(Scratch& scratch, const Visit& visit) const = 0;
};

}  // namespace shapeline::internal
