#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/base/hash128.h"
#include "shapeline/pipeline/internal/records/provenance.h"
#include "shapeline/pipeline/internal/records/scratch.h"
#include "shapeline/pipeline/internal/records/visit.h"
#include "shapeline/pipeline/internal/records/window.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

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

// The values of one field, for every record. Loading pulls: a column asks the
// columns that it is made from for just the part that it needs. It is immutable
// and shared by all threads.
class Column {
 public:
  explicit Column(DType dtype,
                  ProvenancePtr provenance = std::make_shared<Provenance>(),
                  int depth = 0)
      : dtype_(dtype), provenance_(std::move(provenance)), depth_(depth) {}
  virtual ~Column() = default;

  DType dtype() const { return dtype_; }
  const ProvenancePtr& provenance() const { return provenance_; }

  // The longest chain of other columns that Extents goes through.
  int depth() const { return depth_; }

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

  // The true length, along axis 1, of element `part` of the first axis; kAny if
  // it is whole.
  virtual int64_t PartLength(Scratch& /*scratch*/, const Visit& /*visit*/,
                             int64_t /*part*/) const {
    return kAny;
  }

  // A hash that is equal, in any process, only for records of equal values;
  // nothing if there is none. By default it loads and hashes them. A column
  // that is made from others goes by their keys instead, and calls no op.
  virtual std::optional<Hash128> ValueKey(Scratch& scratch,
                                          const Visit& visit) const;

 private:
  DType dtype_;
  ProvenancePtr provenance_;
  int depth_;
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

// A column that passes every call on. Subclasses override some.
class ForwardingColumn : public Column {
 public:
  explicit ForwardingColumn(const ColumnPtr& input)
      : ForwardingColumn(input, input->provenance(), input->depth() + 1) {}
  ForwardingColumn(ColumnPtr input, ProvenancePtr provenance, int depth)
      : Column(input->dtype(), std::move(provenance), depth),
        input_(std::move(input)) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    return input_->Extents(scratch, visit);
  }
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    return input_->Fill(scratch, visit, window, out);
  }
  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override {
    return input_->Get(scratch, visit);
  }
  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override {
    return input_->Locate(scratch, visits);
  }
  int64_t PartLength(Scratch& scratch, const Visit& visit,
                     int64_t part) const override {
    return input_->PartLength(scratch, visit, part);
  }
  std::optional<Hash128> ValueKey(Scratch& scratch,
                                  const Visit& visit) const override {
    return input_->ValueKey(scratch, visit);
  }

 protected:
  const Column& input() const { return *input_; }

 private:
  ColumnPtr input_;
};

}  // namespace shapeline::internal
