#include "shapeline/pipeline/internal/load/load_run.h"

#include <cstring>

#include "absl/container/inlined_vector.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/fast_paths.h"

namespace shapeline::internal {
namespace {

// One field of a run of rows.
struct FieldCopy {
  const std::byte* const* starts;
  int64_t bytes;  // Of a row.
  std::byte* out;
};

template <size_t Bytes>
void CopyScalars(FieldCopy field, int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) {
    std::memcpy(field.out + row * Bytes, field.starts[row], Bytes);
  }
}

// Row by row, since fields are often overlapping parts of one record.
void CopyRows(absl::Span<const FieldCopy> fields, int64_t rows) {
  // Shuffled rows are seldom in a cache, and no processor can foresee them.
  constexpr int64_t kAhead = 6;
  for (int64_t row = -kAhead; row < rows; ++row) {
    for (const auto& [starts, bytes, out] : fields) {
      if (row + kAhead < rows) Prefetch(starts[row + kAhead], bytes);
      if (row >= 0) std::memcpy(out + row * bytes, starts[row], bytes);
    }
  }
}

const Addresses* LocateField(Scratch& loading, const BatchData& batch,
                             size_t field, absl::Span<const Visit> visits) {
  return Guard([&]() -> absl::StatusOr<const Addresses*> {
           return batch.records->columns[field]->Locate(loading, visits);
         })
      .value_or(nullptr);
}

}  // namespace

bool LoadsByRuns(Scratch& loading, const BatchData& batch) {
  for (size_t index = 0; index < batch.fields.size(); ++index) {
    const FieldSpec& field = batch.spec->fields[index];
    if (field.dtype == DType::kString ||
        !FixedExtents(field, batch.spec->batched ? 1 : 0) ||
        !IsDense(LocateField(loading, batch, index, {}))) {
      return false;
    }
  }
  return FastPathsEnabled();
}

bool LoadRun(Scratch& loading, BatchData& batch, int64_t first, int64_t end) {
  const auto visits =
      absl::MakeConstSpan(batch.plan.visits).subspan(first, end - first);
  absl::InlinedVector<FieldCopy, 4> larger;
  for (size_t field = 0; field < batch.fields.size(); ++field) {
    const Addresses* rows = LocateField(loading, batch, field, visits);
    if (!IsDense(rows)) return false;
    const MutableTensorRef out = batch.fields[field].values.ref().row(first);
    const FieldCopy copy = {rows->starts.data(), out.bytes(), out.data};
    if (copy.bytes == 4) {
      CopyScalars<4>(copy, end - first);
    } else if (copy.bytes == 8) {
      CopyScalars<8>(copy, end - first);
    } else if (copy.bytes > 0) {
      larger.push_back(copy);
    }
  }
  if (!larger.empty()) CopyRows(larger, end - first);
  return true;
}

}  // namespace shapeline::internal
