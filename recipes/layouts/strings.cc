#include "shapeline/recipes/layouts/strings.h"

#include <utility>

namespace shapeline::recipes {

absl::StatusOr<std::vector<Strings>> LoadColumns(const Dataset& dataset,
                                                 const Strings& fields,
                                                 const LoaderOptions& options,
                                                 Report* report) {
  absl::StatusOr<Loader> loader =
      dataset.Select(fields)
          .Batch(1024, {.remainder = Remainder::kShort})
          .Open(options);
  if (!loader.ok()) return loader.status();
  std::vector<Strings> columns(fields.size());
  for (const absl::StatusOr<Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return batch.status();
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto values = batch->tensor(fields[i])->As<std::string, kAny>();
      for (int64_t row = 0; row < batch->rows(); ++row) {
        if (batch->weights()[row] > 0) columns[i].push_back(values(row));
      }
    }
  }
  if (report != nullptr) *report = loader->report();
  if (columns.front().empty())
    return absl::DataLossError("all records are bad");
  return columns;
}

absl::StatusOr<std::vector<Strings>> ReadColumns(const Dataset& dataset,
                                                 const Strings& fields,
                                                 const LoaderOptions& options,
                                                 Report* report) {
  return SkippingBadRecords(options, [&](const LoaderOptions& opening) {
    return LoadColumns(dataset, fields, opening, report);
  });
}

absl::StatusOr<Strings> ReadStrings(const Dataset& dataset,
                                    const std::string& field,
                                    const LoaderOptions& options) {
  auto columns = ReadColumns(dataset, {field}, options);
  if (!columns.ok()) return columns.status();
  return std::move(columns->front());
}

}  // namespace shapeline::recipes
