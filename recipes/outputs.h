// Running a trained model, for scores and predictions.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/recipes/recipe.h"

namespace shapeline::recipes {

// The one that the model's field was encoded with.
absl::StatusOr<Vocabulary> VocabularyOf(const Trained& trained,
                                        const std::string& field);

// The model's output for the one record of an unbatched dataset, rows first.
// Trainer::PredictOne would refuse an input that is made in another way than
// in training, as `upscale`'s small image is: read from a file, not shrunk.
absl::StatusOr<nn::Prediction> PredictRecord(const Trained& trained,
                                             const Dataset& record);

// One real row of a batch, with its padding.
class Row {
 public:
  Row(const Batch& batch, const nn::Prediction& prediction, int64_t index)
      : batch_(batch), prediction_(prediction), index_(index) {}

  TensorRef output() const { return prediction_.values.ref().row(index_); }
  // The output's true steps.
  int64_t length() const { return prediction_.lengths[index_]; }
  // Requires that the batch has the field.
  TensorRef operator[](const std::string& field) const {
    return batch_.tensor(field)->row(index_);
  }

 private:
  const Batch& batch_;
  const nn::Prediction& prediction_;
  int64_t index_;
};

// Runs the model over an epoch.
absl::Status ForEachRow(const Trained& trained, BatchSource& source,
                        const std::function<void(const Row&)>& visit);

// What Recipe::predict gives once it has written its file, or failed to.
inline absl::StatusOr<std::string> Written(const absl::Status& status) {
  if (!status.ok()) return status;
  return std::string();
}

// The index of the greatest score.
int32_t Likeliest(View<const float, kAny> scores);

}  // namespace shapeline::recipes
