#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::nn {

// All that prediction needs, without the corpus:
//
//   absl::StatusOr<SavedModel> saved = ReadSavedModel("run");
//   if (!saved.ok()) return saved.status();
//   Model model = MakeModel(saved->spec);  // As for training.
//   absl::StatusOr<Trainer> trainer = Trainer::Create(model, device);
//   if (!trainer.ok()) return trainer.status();
//   absl::Status loaded = trainer->SetWeights(saved->weights);
struct SavedModel {
  // The one that the model was made from, with ranges, rates and vocabularies.
  Spec spec;
  // FitOptions::metadata, or SaveWeightsOptions::metadata.
  std::map<std::string, std::string> metadata;
  // Of a run with validation, the best so far.
  std::map<std::string, Tensor> weights;
  // Says so if a folder's checkpoint is damaged, and another file stood in.
  std::vector<std::string> warnings = {};
};

// `path` is the folder FitOptions::out, of a finished run or not, or a file
// that Fit or Trainer::SaveWeights wrote.
absl::StatusOr<SavedModel> ReadSavedModel(const std::string& path);

}  // namespace shapeline::nn
