#include "shapeline/pipeline/internal/load_run.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "shapeline/pipeline/internal/errors.h"
#include "shapeline/pipeline/internal/short_cuts.h"

namespace shapeline::internal {
namespace {

using RowStarts = absl::Span<const std::byte* const>;

template <size_t Bytes>
void CopyScalars(RowStarts starts, std::byte* out) {
  for (const std::byte* start : starts) {
    std::memcpy(out, start, Bytes);
    out += Bytes;
  }
}

void CopyRows(RowStarts starts, int64_t bytes, std::byte* out) {
  if (bytes == 0) return;
  if (bytes == 4) return CopyScalars<4>(starts, out);
  if (bytes == 8) return CopyScalars<8>(starts, out);
  // Shuffled rows are seldom in a cache, and no processor can foresee them.
  constexpr size_t kAhead = 6;
  for (size_t row = 0; row < starts.size() + kAhead; ++row) {
    if (row < starts.size()) Prefetch(starts[row], bytes);
    if (row < kAhead) continue;
    std::memcpy(out, starts[row - kAhead], bytes);
    out += bytes;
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
  return ShortCutsAllowed();
}

bool LoadRun(Scratch& loading, BatchData& batch, int64_t first, int64_t end) {
  const auto visits =
      absl::MakeConstSpan(batch.plan.visits).subspan(first, end - first);
  for (size_t field = 0; field < batch.fields.size(); ++field) {
    const Addresses* rows = LocateField(loading, batch, field, visits);
    if (!IsDense(rows)) return false;
    const MutableTensorRef out = batch.fields[field].values.ref().row(first);
    CopyRows(rows->starts, out.bytes(), out.data);
  }
  return true;
}

}  // namespace shapeline::internal
