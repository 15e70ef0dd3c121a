#include "shapeline/pipeline/internal/records/memory_column.h"

#include <algorithm>

namespace shapeline::internal {

const Addresses* MemoryColumn::Locate(Scratch& scratch,
                                      absl::Span<const Visit> visits) const {
  auto& found = scratch.State<Addresses>(this);
  found.starts.resize(visits.size());
  const std::byte* start = nullptr;
  for (size_t i = 0; i < visits.size(); ++i) {
    if (i == 0 || visits[i].id != visits[i - 1].id) {
      start = record_(visits[i].id).data;
    }
    found.starts[i] = start;
  }
  return &found;
}

}  // namespace shapeline::internal
