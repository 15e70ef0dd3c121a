// The folder FitOptions::out.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/persist/model_file.h"
#include "shapeline/train/saved_model.h"

namespace shapeline::nn::internal {

// It holds the latest checkpoint, the one before it, and the final model.
// Methods add to `warnings` what a user should know.
class RunFolder {
 public:
  explicit RunFolder(const std::string& path) : path_(path) {}
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  std::string PathOf(const char* name) const { return path_ / name; }

  // Makes the folder, and keeps other runs out of it until this object or its
  // process ends. Call it before writing.
  absl::Status Lock(std::vector<std::string>& warnings);

  // The latest checkpoint, or the one before it if that is damaged. Nothing if
  // there is no latest, so that removing it starts the run over.
  absl::StatusOr<std::optional<ModelFile>> ReadCheckpoint(
      std::vector<std::string>& warnings);
  absl::Status WriteCheckpoint(ModelFile file);

 private:
  void RemovePartialFiles() const;

  std::filesystem::path path_;
  int lock_ = -1;
  bool latest_is_damaged_ = false;
};

// ReadSavedModel.
absl::StatusOr<SavedModel> ReadRunOrModelFile(const std::string& path);

}  // namespace shapeline::nn::internal
