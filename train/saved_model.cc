#include "shapeline/train/saved_model.h"

#include "shapeline/train/internal/persist/run_folder.h"

namespace shapeline::nn {

absl::StatusOr<SavedModel> ReadSavedModel(const std::string& path) {
  return internal::ReadRunOrModelFile(path);
}

}  // namespace shapeline::nn
