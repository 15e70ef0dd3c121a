#include "shapeline/recipes/outputs.h"

#include <algorithm>

namespace shapeline::recipes {

absl::StatusOr<Vocabulary> VocabularyOf(const Trained& trained,
                                        const std::string& field) {
  absl::StatusOr<FieldSpec> found = trained.spec.Find(field);
  if (!found.ok()) return found.status();
  if (const std::optional<Vocabulary>& vocabulary = found->vocabulary)
    return *vocabulary;
  return absl::DataLossError("the model has no vocabulary for \"" + field +
                             "\"");
}

absl::StatusOr<nn::Prediction> PredictRecord(const Trained& trained,
                                             const Dataset& record) {
  absl::StatusOr<Loader> loader =
      record.Batch(1).Open({.threads = 1, .index_cache = ""});
  if (!loader.ok()) return loader.status();
  const absl::StatusOr<Batch> batch = loader->NextEpoch().First();
  if (!batch.ok()) return batch.status();
  return trained.trainer.Predict(*batch, trained.model.output());
}

absl::Status ForEachRow(const Trained& trained, BatchSource& source,
                        const std::function<void(const Row&)>& visit) {
  for (const absl::StatusOr<Batch>& batch : source.NextEpoch()) {
    if (!batch.ok()) return batch.status();
    const absl::StatusOr<nn::Prediction> prediction =
        trained.trainer.Predict(*batch, trained.model.output());
    if (!prediction.ok()) return prediction.status();
    for (int64_t row = 0; row < batch->rows(); ++row) {
      // Filler has no length, nor has a record that the trainer has skipped.
      if (prediction->lengths[row] > 0) visit(Row(*batch, *prediction, row));
    }
  }
  return absl::OkStatus();
}

int32_t Likeliest(View<const float, kAny> scores) {
  return static_cast<int32_t>(std::ranges::max_element(scores) -
                              scores.begin());
}

}  // namespace shapeline::recipes
