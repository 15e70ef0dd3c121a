// Usage: first_pipeline FOLDER
// Turns a folder of recordings into batches of log-mel frames of like length.
#include <shapeline/shapeline.h>

#include <iostream>

namespace sl = shapeline;

absl::Status Run(const std::string& folder) {
  const sl::Dataset speech =
      sl::ListFiles(folder, {.field = "mel", .endings = {"wav", "flac"}})
          .Map("mel", sl::DecodeAudio({.rate = 16000, .resample = true}))
          .Map("mel", sl::LogMel({.bins = 80}))
          .BucketByLength({.field = "mel", .budget = 20000});
  std::cout << speech.Explain();  // No file has been touched yet.

  absl::StatusOr<sl::Loader> loader = speech.Open({.seed = 7});
  if (!loader.ok()) return loader.status();
  const auto mel = loader->Bind<float, sl::kAny, sl::kAny, 80>("mel");
  if (!mel.ok()) return mel.status();

  for (const absl::StatusOr<sl::Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return batch.status();
    const auto values = (*batch)[*mel];
    std::cout << values.shape() << ", starting with " << batch->keys()[0]
              << " of " << batch->lengths("mel")[0] << " frames\n";
  }
  std::cout << loader->report().ToString() << '\n';
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? Run(argv[1])
                : absl::InvalidArgumentError("Usage: first_pipeline FOLDER");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
