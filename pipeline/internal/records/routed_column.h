#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "shapeline/pipeline/internal/records/column.h"

namespace shapeline::internal {

// Says which record of which input a record is.
class Router {
 public:
  struct Target {
    Visit visit;
    int64_t input = 0;
  };

  virtual ~Router() = default;

  virtual Target Route(Scratch& scratch, const Visit& visit) const = 0;

  // The scratch to read the inputs with.
  virtual Scratch& InputScratch(Scratch& scratch) const { return scratch; }
};

using RouterPtr = std::shared_ptr<const Router>;

// A column whose records are records of other columns.
class RoutedColumn : public Column {
 public:
  // By default its provenance is routed too.
  RoutedColumn(std::vector<ColumnPtr> inputs, RouterPtr router,
               const ProvenancePtr& provenance = nullptr);

  const std::vector<ColumnPtr>& inputs() const { return inputs_; }
  const Router& router() const { return *router_; }

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override;
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;
  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override;
  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override;
  int64_t PartLength(Scratch& scratch, const Visit& visit,
                     int64_t part) const override;
  std::optional<Hash128> ValueKey(Scratch& scratch,
                                  const Visit& visit) const override;

 private:
  std::vector<ColumnPtr> inputs_;
  RouterPtr router_;
};

using Lookup = std::function<Visit(Scratch&, const Visit&)>;

// Columns whose record v is record `lookup(v)` of `columns`. They read through
// a scratch of their own, since one row may hold two records of the same
// column.
std::vector<ColumnPtr> Gather(std::vector<ColumnPtr> columns, Lookup lookup);

}  // namespace shapeline::internal
