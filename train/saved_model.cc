#include "shapeline/train/saved_model.h"

#include <filesystem>
#include <utility>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/persist/model_file.h"

namespace shapeline::nn {

absl::StatusOr<SavedModel> ReadSavedModel(const std::string& path) {
  std::filesystem::path chosen = path;
  std::error_code ignored;
  if (std::filesystem::is_directory(chosen, ignored)) {
    // The checkpoint is never the older of the two.
    chosen /=
        std::filesystem::exists(chosen / internal::kCheckpointName, ignored)
            ? internal::kCheckpointName
            : internal::kModelName;
  }
  SL_ASSIGN_OR_RETURN(internal::ModelFile file,
                      internal::ReadModelFile(chosen));
  // Only what is no weight has a slash in its name.
  std::erase_if(file.contents.tensors, [](const auto& entry) {
    return entry.first.find('/') != std::string::npos;
  });
  return SavedModel{std::move(file.spec), std::move(file.user_metadata),
                    std::move(file.contents.tensors)};
}

}  // namespace shapeline::nn
