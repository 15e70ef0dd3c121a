#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/recipes/recipe.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kBins = 40;
constexpr int kLowestRate = 8000;
constexpr int kHighestRate = 16000;

// A folder's clips, as "audio": a path, and "label": a string.
struct Corpus {
  Dataset clips;
  std::vector<std::string> paths;
};

absl::StatusOr<std::vector<std::string>> ReadPaths(
    const Dataset& files, const LoaderOptions& options) {
  absl::StatusOr<Loader> loader =
      files.Batch(1024, {.remainder = Remainder::kShort}).Open(options);
  if (!loader.ok()) return loader.status();
  const auto audio = loader->Bind<std::string, kAny>("audio");
  if (!audio.ok()) return audio.status();
  std::vector<std::string> paths;
  for (const absl::StatusOr<Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return batch.status();
    for (const std::string& path : (*batch)[*audio]) paths.push_back(path);
  }
  return paths;
}

fs::path Below(const std::string& folder, std::string_view path) {
  return fs::path(path).lexically_normal().lexically_relative(
      fs::path(folder).lexically_normal());
}

absl::StatusOr<std::string> LabelFromFolder(const fs::path& clip) {
  if (clip.has_parent_path()) return clip.begin()->string();
  return absl::DataLossError(
      "it has no label, being in none of the class folders beside it");
}

absl::StatusOr<std::string> LabelFromName(const fs::path& clip) {
  const std::string name = clip.string();
  const size_t end = name.find('_');
  if (end != 0 && end != std::string::npos) return name.substr(0, end);
  return absl::DataLossError(
      "it has no label; name it LABEL_anything, or use one folder for each "
      "class");
}

absl::StatusOr<Corpus> ListCorpus(const std::string& folder,
                                  const LoaderOptions& options) {
  if (std::error_code error; !fs::is_directory(folder, error)) {
    return absl::NotFoundError("there is no folder \"" + folder + "\"");
  }
  const Dataset files =
      ListFiles(folder, {.field = "audio",
                         .endings = {"wav", "flac", "ogg", "opus", "mp3", "aif",
                                     "aiff", "au", "caf", "sph", "w64"}});
  absl::StatusOr<std::vector<std::string>> paths = ReadPaths(files, options);
  if (!paths.ok()) return paths.status();

  // One rule for all, or a stray file beside the folders would found a class.
  const bool in_folders =
      std::ranges::any_of(*paths, [&](const std::string& path) {
        return Below(folder, path).has_parent_path();
      });
  const auto label = [folder, in_folders](std::string_view path) {
    const fs::path clip = Below(folder, path);
    return in_folders ? LabelFromFolder(clip) : LabelFromName(clip);
  };
  return Corpus{files.Map("audio", label, {.into = "label", .name = "Label"}),
                *std::move(paths)};
}

// The lowest rate in a sample of the files: above it, the rate that a clip was
// recorded at would give away its class. Open reports the unreadable files.
int ChooseRate(const std::vector<std::string>& paths) {
  constexpr size_t kSample = 256;
  int rate = kHighestRate;
  for (size_t i = 0; i < paths.size(); i += 1 + paths.size() / kSample) {
    const absl::StatusOr<AudioInfo> info = ReadAudioInfo(paths[i]);
    if (info.ok()) rate = std::min(rate, info->rate);
  }
  return std::max(rate, kLowestRate);
}

absl::StatusOr<Vocabulary> FitClasses(const Dataset& clips,
                                      const DataOptions& options) {
  absl::StatusOr<Vocabulary> classes =
      FitVocabulary(clips, "label", {.loader = options.loader});
  if (!classes.ok() || classes->size() >= 2) return classes;
  return absl::DataLossError(
      "classify needs at least two classes, but \"" + options.data + "\" has " +
      (classes->size() == 0 ? "none"
                            : "only \"" + classes->tokens()[0] + "\"") +
      "; use one folder for each class, or name files LABEL_anything");
}

Dataset Features(const Dataset& clips, const Vocabulary& classes, int rate) {
  return clips.Map("label", Encode(classes))
      .Map("audio", DecodeAudio({.rate = rate,
                                 .resample = true,
                                 .channels = ChannelPolicy::kMix}))
      .Map("audio", LogMel({.bins = kBins}))
      .Map("audio", Normalize())
      .Rename("audio", "mel");
}

// Hides a band of bins and a run of frames (SpecAugment; Park and others,
// 2019), so that a small corpus cannot be learnt by heart.
void Mask(View<const float, kAny, kBins> mel, View<float, kAny, kBins> masked,
          Random& random) {
  const int64_t frames = mel.extent(0);
  const int64_t band = random.Below(kBins / 5 + 1);
  const int64_t first_bin = random.Below(kBins - band + 1);
  const int64_t run = random.Below(frames / 5 + 1);
  const int64_t first_frame = random.Below(frames - run + 1);

  std::ranges::copy(mel, masked.begin());
  std::fill_n(masked.begin() + first_frame * kBins, run * kBins, 0.0F);
  for (int64_t frame = 0; frame < frames; ++frame) {
    std::fill_n(&masked(frame, first_bin), band, 0.0F);
  }
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const absl::StatusOr<Corpus> corpus =
      ListCorpus(options.data, options.loader);
  if (!corpus.ok()) return corpus.status();
  const absl::StatusOr<Vocabulary> classes = FitClasses(corpus->clips, options);
  if (!classes.ok()) return classes.status();
  const int rate = ChooseRate(corpus->paths);

  DatasetSplit clips = corpus->clips.Split({.fraction = 0.1});
  if (!options.test.empty()) {
    const absl::StatusOr<Corpus> test =
        ListCorpus(options.test, options.loader);
    if (!test.ok()) return test.status();
    clips = {.kept = corpus->clips, .held_out = test->clips};
  }

  const BucketOptions buckets = {.field = "mel",
                                 .budget = 4000,  // Frames: 40 seconds.
                                 .max_rows = 32,
                                 .overlong = Overlong::kAlone};
  return Data{
      .train = Features(clips.kept, *classes, rate)
                   .Cache()
                   .Map("mel", Mask, {.name = "Mask", .version = "1"})
                   .Shuffle()
                   .BucketByLength(buckets),
      .test = Features(clips.held_out, *classes, rate).BucketByLength(buckets)};
}

nn::Model MakeModel(const Spec& spec) {
  nn::Model model(spec);
  const nn::Value label = model.Input("label");
  const int64_t classes = label.spec().range.value_or(ValueRange()).end;

  nn::Value x = model.Input("mel");
  x = model.Apply(nn::Conv1D({.filters = 96, .kernel = 5, .stride = 2}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Gru({.units = 96}), x);
  x = model.Apply(nn::MeanOverTime(), x);
  x = model.Apply(nn::Dense({.units = classes}), x);
  model.Minimize(nn::CrossEntropy(), x, label);
  return model;
}

}  // namespace

Recipe Classify() {
  return {.name = "classify",
          .summary =
              "Audio clips to a class. DIR holds one folder for each class, or "
              "files named LABEL_anything.",
          .make_data = MakeData,
          .make_model = MakeModel,
          .trainer = {.optimizer = nn::Adam({.rate = 3e-3}), .clip = 1},
          .fit = {.warm_up = 0.05, .cosine_decay = true},
          .default_epochs = 30,
          .default_steps = 300};
}

}  // namespace shapeline::recipes
