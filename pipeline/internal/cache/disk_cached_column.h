#pragma once

#include <cstdint>
#include <memory>

#include "shapeline/pipeline/internal/cache/value_store.h"
#include "shapeline/pipeline/internal/records/column.h"

namespace shapeline::internal {

// What becomes of a record that the store lacks.
enum class OnMiss : uint8_t { kStore, kOnlyCompute };

// `input`, but read from `store` where that has the record under its
// Column::ValueKey. It is `input` itself if no op computes that.
ColumnPtr DiskCachedColumn(ColumnPtr input, const FieldSpec& field,
                           std::shared_ptr<ValueStore> store, OnMiss on_miss);

// Makes the store see what other processes stored before this epoch, or before
// this stage of Open.
void RefreshOncePerEpoch(ValueStore& store, Scratch& scratch);

}  // namespace shapeline::internal
