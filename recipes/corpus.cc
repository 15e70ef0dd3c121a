#include "shapeline/recipes/corpus.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/list_files.h"
#include "shapeline/pipeline/sources.h"

namespace shapeline::recipes {

namespace fs = std::filesystem;

Dataset ListFolder(const std::string& folder, const std::string& field,
                   const std::vector<std::string>& extensions) {
  // A name that is no folder would be taken for a pattern.
  if (std::error_code error; !fs::is_directory(folder, error)) {
    return Dataset(
        absl::NotFoundError("there is no folder \"" + folder + "\""));
  }
  return ListFiles(folder, {.field = field, .endings = extensions});
}

Dataset ListAudio(const std::string& folder, const std::string& field) {
  return ListFolder(folder, field,
                    {"wav", "flac", "ogg", "opus", "mp3", "aif", "aiff", "au",
                     "caf", "sph", "w64"});
}

Dataset ListImages(const std::string& folder, const std::string& field) {
  return ListFolder(folder, field, {"png", "jpg", "jpeg"});
}

Dataset OneFile(const std::string& path, const std::string& field) {
  return FromVector(std::vector{path}, {.field = field});
}

std::vector<std::string> FoldersIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (entry.is_directory(error) && !name.starts_with('.') &&
        name != "__MACOSX") {
      names.push_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

std::string FolderNamed(const std::string& parent, const std::string& name) {
  for (const std::string& found : FoldersIn(parent)) {
    if (absl::EqualsIgnoreCase(found, name)) return fs::path(parent) / found;
  }
  return fs::path(parent) / name;
}

absl::StatusOr<std::vector<std::string>> ReadStrings(
    const Dataset& dataset, const std::string& field,
    const LoaderOptions& options) {
  absl::StatusOr<Loader> loader =
      dataset.Select(field)
          .Batch(1024, {.remainder = Remainder::kShort})
          .Open(options);
  if (!loader.ok()) return loader.status();
  const auto values = loader->Bind<std::string, kAny>(field);
  if (!values.ok()) return values.status();
  std::vector<std::string> strings;
  for (const absl::StatusOr<Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return batch.status();
    for (const std::string& value : (*batch)[*values]) strings.push_back(value);
  }
  return strings;
}

absl::StatusOr<int> LowestRate(const Dataset& files, const std::string& field,
                               int highest, const LoaderOptions& options) {
  constexpr size_t kSample = 256;
  const absl::StatusOr<std::vector<std::string>> paths =
      ReadStrings(files, field, options);
  if (!paths.ok()) return paths.status();
  int rate = highest;
  for (size_t i = 0; i < paths->size(); i += 1 + paths->size() / kSample) {
    const absl::StatusOr<AudioInfo> info = ReadAudioInfo((*paths)[i]);
    if (info.ok()) rate = std::min(rate, info->rate);
  }
  return std::max(rate, 8000);
}

DatasetSplit TrainAndTest(
    const DataOptions& options,
    const std::function<Dataset(const std::string& folder)>& list) {
  if (options.test.empty()) return list(options.data).Split({.fraction = 0.1});
  return {.kept = list(options.data), .held_out = list(options.test)};
}

}  // namespace shapeline::recipes
