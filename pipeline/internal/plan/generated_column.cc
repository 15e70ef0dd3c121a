#include "shapeline/pipeline/internal/plan/generated_column.h"

#include <memory>
#include <numeric>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

void SetTrue(const MutableTensorRef& tensor, const Shape& corner) {
  if (corner.rank() == 0) return Set(tensor, 1);
  if (corner.rank() == 1) return Set(Rows(tensor, 0, corner[0]), 1);
  for (int64_t i = 0; i < corner[0]; ++i) {
    SetTrue(tensor.row(i), corner.WithoutFirst());
  }
}

template <typename T>
void CountUp(std::byte* start, int64_t count) {
  T* const first = reinterpret_cast<T*>(start);
  std::iota(first, first + count, T{0});
}

}  // namespace

absl::StatusOr<Shape> GeneratedColumn::Extents(Scratch& scratch,
                                               const Visit& visit) const {
  Shape extents;
  for (const auto& [column, number] : extents_) {
    if (column == nullptr) {
      extents.push_back(number);
      continue;
    }
    SL_ASSIGN_OR_RETURN(const Shape theirs, column->Extents(scratch, visit));
    extents.push_back(theirs[static_cast<int>(number)]);
  }
  return extents;
}

absl::Status GeneratedColumn::Fill(Scratch&, const Visit&, const Window& window,
                                   const MutableTensorRef& out) const {
  if (kind_ == Kind::kMask) {
    SetTrue(out, window.extents);
  } else if (kind_ == Kind::kPositions) {
    (dtype() == DType::kI32 ? CountUp<int32_t>
                            : CountUp<int64_t>)(out.data, window.extents[0]);
  }
  return absl::OkStatus();
}

void AddMasks(const std::vector<Mask>& masks, std::vector<ColumnPtr>& columns) {
  for (const Mask& mask : masks) {
    std::vector<GeneratedColumn::Extent> extents;
    extents.reserve(mask.axes.size());
    for (const int axis : mask.axes)
      extents.push_back({columns[mask.field], axis});
    columns.push_back(std::make_shared<GeneratedColumn>(
        GeneratedColumn::Kind::kMask, DType::kBool, std::move(extents)));
  }
}

}  // namespace shapeline::internal
