#include "shapeline/train/internal/persist/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

// Reads `first`, or if that is damaged, the first valid one of `others`.
absl::StatusOr<ModelFile> ReadWithFallback(
    const std::string& first, const std::vector<std::string>& others,
    std::vector<std::string>& warnings) {
  absl::StatusOr<ModelFile> file = ReadModelFile(first);
  if (!absl::IsDataLoss(file.status())) return file;
  for (const std::string& other : others) {
    absl::StatusOr<ModelFile> fallback = ReadModelFile(other);
    if (!fallback.ok()) continue;
    warnings.push_back(
        Cat(file.status().message(), "; using ", Quote(other), " instead"));
    return fallback;
  }
  return file;
}

}  // namespace

RunFolder::~RunFolder() {
  if (lock_ < 0) return;
  flock(lock_, LOCK_UN);  // The child of a fork() may hold a copy.
  close(lock_);
}

absl::Status RunFolder::Lock(std::vector<std::string>& warnings) {
  const std::string quoted = Quote(path_.string());
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) {
    return absl::ErrnoToStatus(error.value(),
                               Cat("cannot make the folder ", quoted));
  }
  // NFS locks only a file that is open for writing, and so no folder.
  if (access(path_.c_str(), W_OK) == 0)
    lock_ = open(PathOf(".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    const int cause = errno;
    return absl::ErrnoToStatus(cause, Cat("cannot write in ", quoted));
  }
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0) {
    const int cause = errno;
    if (cause == EWOULDBLOCK) {
      return absl::FailedPreconditionError(
          Cat("another run is using ", quoted,
              "; wait for it to end, or use another folder"));
    }
    warnings.push_back(Cat("cannot lock ", quoted, " (",
                           std::generic_category().message(cause),
                           "), so a second run in it would go unnoticed"));
  }
  RemovePartialFiles();
  return absl::OkStatus();
}

// What a run that was killed while it saved has left behind.
void RunFolder::RemovePartialFiles() const {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_, error), end;
       entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(Cat(kCheckpointName, ".part-")) ||
        name.starts_with(Cat(kModelName, ".part-"))) {
      std::filesystem::remove(entry->path(), error);
    }
  }
}

absl::StatusOr<std::optional<ModelFile>> RunFolder::ReadCheckpoint(
    std::vector<std::string>& warnings) {
  const size_t warned = warnings.size();
  absl::StatusOr<ModelFile> file = ReadWithFallback(
      PathOf(kCheckpointName), {PathOf(kPreviousCheckpointName)}, warnings);
  if (absl::IsNotFound(file.status())) return std::optional<ModelFile>();
  SL_RETURN_IF_ERROR(file.status());
  latest_is_damaged_ = warnings.size() > warned;
  return std::optional(*std::move(file));
}

absl::Status RunFolder::WriteCheckpoint(ModelFile file) {
  const std::string latest = PathOf(kCheckpointName);
  if (!latest_is_damaged_) {
    // No rename, so that there is a latest at every moment. Failing to keep the
    // older one is no reason not to save.
    const std::string previous = PathOf(kPreviousCheckpointName);
    std::error_code error;
    std::filesystem::remove(previous, error);
    std::filesystem::create_hard_link(latest, previous, error);
    if (error) std::filesystem::copy_file(latest, previous, error);
  }
  SL_RETURN_IF_ERROR(WriteModelFile(latest, std::move(file)));
  latest_is_damaged_ = false;
  return absl::OkStatus();
}

absl::StatusOr<SavedModel> ReadRunOrModelFile(const std::string& path) {
  std::string first = path;
  std::vector<std::string> others;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    const RunFolder folder(path);
    first = folder.PathOf(kModelName);
    // The checkpoint is never the older of the two.
    if (std::filesystem::exists(folder.PathOf(kCheckpointName), ignored)) {
      others = {first, folder.PathOf(kPreviousCheckpointName)};
      first = folder.PathOf(kCheckpointName);
    }
  }
  SavedModel saved;
  SL_ASSIGN_OR_RETURN(ModelFile file,
                      ReadWithFallback(first, others, saved.warnings));
  saved.spec = std::move(file.spec);
  saved.metadata = std::move(file.user_metadata);
  saved.weights = TakeTensors(kBestPrefix, file.contents.tensors);
  if (saved.weights.empty()) saved.weights = std::move(file.contents.tensors);
  // Only what is no weight has a slash in its name.
  std::erase_if(saved.weights, [](const auto& entry) {
    return entry.first.find('/') != std::string::npos;
  });
  return saved;
}

}  // namespace shapeline::nn::internal
