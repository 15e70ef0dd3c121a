#include "shapeline/pipeline/internal/load/batch_maps.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/map/op_caller.h"

namespace shapeline::internal {
namespace {

// The number of fields if there is none. A Zip can give one column to two
// fields, which may be padded differently.
int FindMapField(const BatchMap::Field& field, const Spec& spec,
                 const Records& records) {
  int index = 0;
  while (index < std::ssize(spec.fields) &&
         (records.columns[index] != field.column ||
          spec.fields[index].pad_value != field.spec.pad_value)) {
    ++index;
  }
  return index;
}

absl::Status RunBatchMap(const BatchMap& map, Scratch& loading,
                         BatchData& batch) {
  OpCaller& caller = loading.State<OpCaller>(&map, *map.op);
  Shapes shapes;
  for (size_t i = 0; i < map.inputs.size(); ++i) {
    caller.inputs[i] = batch.fields[map.inputs[i].index].values.ref();
    shapes.push_back(caller.inputs[i].shape);
  }
  Counts ignored;
  SL_ASSIGN_OR_RETURN(const bool kept, map.op->Keeps(shapes, ignored));
  if (!kept) return Invalid("its op cannot drop a batch");
  caller.draws = Random(loading.seed(),
                        {map.stage_seed, static_cast<uint64_t>(batch.index),
                         static_cast<uint64_t>(batch.epoch_number)});
  caller.extents.clear();
  absl::InlinedVector<std::byte*, 2> destinations;
  for (const BatchMap::Field& output : map.outputs) {
    const MutableTensorRef values = batch.fields[output.index].values.ref();
    caller.extents.push_back(values.shape);
    destinations.push_back(values.data);
  }
  SL_RETURN_IF_ERROR(caller.Run(destinations));
  for (const BatchMap::Field& output : map.outputs) {
    if (!batch.HasLengths(output.index)) continue;
    for (int64_t row = 0; row < batch.plan.rows; ++row) {
      SetOutside(batch.fields[output.index].values.ref().row(row),
                 batch.RowWindow(output.index, row),
                 output.spec.pad_value.value_or(0));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Spec AddFieldsOfBatchMaps(Spec spec, Records& records) {
  if (!records.batching) return spec;
  const auto is_there = [&](const BatchMap::Field& field) {
    return FindMapField(field, spec, records) < std::ssize(spec.fields);
  };
  const auto add = [&](BatchMap::Field& field) {
    field.index = FindMapField(field, spec, records);
    if (field.index < std::ssize(spec.fields)) return;
    spec.fields.push_back(field.spec);
    records.columns.push_back(field.column);
  };
  auto& maps = records.batching->maps;
  for (auto map = maps.rbegin(); map != maps.rend(); ++map) {
    BatchMap placed = *std::exchange(*map, nullptr);
    if (std::ranges::none_of(placed.outputs, is_there)) continue;
    std::ranges::for_each(placed.outputs, add);
    std::ranges::for_each(placed.inputs, add);
    *map = std::make_shared<BatchMap>(std::move(placed));
  }
  std::erase(maps, nullptr);
  return spec;
}

absl::Status RunBatchMaps(Scratch& loading, BatchData& batch) {
  const std::optional<Batching>& batching = batch.records->batching;
  if (!batching) return absl::OkStatus();
  for (const auto& map : batching->maps) {
    StageClock* const clock = loading.clock();
    if (clock != nullptr) clock->BeginRecord();
    const absl::Status ran = [&] {
      const StageClock::Scope timed(clock, map->timer);
      return RunBatchMap(*map, loading, batch);
    }();
    if (clock != nullptr) clock->EndRecord();
    if (ran.ok()) continue;
    return MarkFatal(WithContext(Cat(map->stage, ": batch ", batch.index,
                                     " of epoch ", batch.epoch_number),
                                 ran));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
