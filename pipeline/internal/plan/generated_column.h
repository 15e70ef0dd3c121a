// Fields that batching adds, such as masks. Their extents are other fields'.
#pragma once

#include <cstdint>
#include <typeinfo>
#include <utility>
#include <vector>

#include "shapeline/pipeline/internal/graph/padding_spec.h"
#include "shapeline/pipeline/internal/records/column.h"

namespace shapeline::internal {

class GeneratedColumn final : public Column {
 public:
  enum class Kind : uint8_t {
    kMask,       // All true.
    kPositions,  // 0, 1, 2 and so on, from the start of each window.
    kSegments,   // FinishPackedRows writes it.
    kBatchMap,   // RunBatchMaps writes it.
  };

  // An axis of `column`; or if that is null, `number` is the extent.
  struct Extent {
    ColumnPtr column;
    int64_t number;
  };

  GeneratedColumn(Kind kind, DType dtype, std::vector<Extent> extents)
      : Column(dtype), kind_(kind), extents_(std::move(extents)) {}

  Kind kind() const { return kind_; }

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override;
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;

 private:
  Kind kind_;
  std::vector<Extent> extents_;
};

inline const GeneratedColumn* AsGenerated(const Column& column) {
  // It is asked for each segment, and a dynamic_cast that fails is slow.
  return typeid(column) == typeid(GeneratedColumn)
             ? static_cast<const GeneratedColumn*>(&column)
             : nullptr;
}
inline bool IsGenerated(const Column& column) {
  return AsGenerated(column) != nullptr;
}

// Appends a column for each mask.
void AddMasks(const std::vector<Mask>& masks, std::vector<ColumnPtr>& columns);

}  // namespace shapeline::internal
