// Audio clips to a class.
#include <algorithm>
#include <filesystem>
#include <string_view>

#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace classify {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kBins = 40;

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

// "audio": a path, and "label": a string.
Dataset ListClips(const std::string& folder, const LoaderOptions& options) {
  const Dataset files = ListAudio(folder, "audio");
  const absl::StatusOr<std::vector<std::string>> paths =
      ReadStrings(files, "audio", options);
  if (!paths.ok()) return Dataset(paths.status());

  // One rule for all, or a stray file beside the folders would found a class.
  const bool in_folders =
      std::ranges::any_of(*paths, [&](const std::string& path) {
        return Below(folder, path).has_parent_path();
      });
  const auto label = [folder, in_folders](std::string_view path) {
    const fs::path clip = Below(folder, path);
    return in_folders ? LabelFromFolder(clip) : LabelFromName(clip);
  };
  return files.Map("audio", label, {.into = "label", .name = "Label"});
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

Dataset Features(const Dataset& clips, int64_t rate) {
  return clips
      .Map("audio", DecodeAudio({.rate = static_cast<int>(rate),
                                 .resample = true,
                                 .channels = ChannelPolicy::kMix}))
      .Map("audio", LogMel({.bins = kBins}))
      .Map("audio", Normalize())
      .Rename("audio", "mel");
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const Dataset all = ListClips(options.data, options.loader);
  const absl::StatusOr<Vocabulary> classes = FitClasses(all, options);
  if (!classes.ok()) return classes.status();
  // Above the lowest, the rate of a recording would give away its class.
  const absl::StatusOr<int> rate =
      LowestRate(all, "audio", 16000, options.loader);
  if (!rate.ok()) return rate.status();

  const DatasetSplit clips =
      TrainAndTest(options, [&](const std::string& folder) {
        return (folder == options.data ? all
                                       : ListClips(folder, options.loader))
            .Map("label", Encode(*classes));
      });
  const BucketOptions buckets = {.field = "mel",
                                 .budget = 4000,  // Frames: 40 seconds.
                                 .max_rows = 32,
                                 .overlong = Overlong::kAlone};
  return Data{.train = Features(clips.kept, *rate)
                           .Cache()
                           .Map("mel", SpecAugment({.bin_masks = 1,
                                                    .max_bins = kBins / 5,
                                                    .frame_masks = 1}))
                           .Shuffle()
                           .BucketByLength(buckets),
              .test = Features(clips.held_out, *rate).BucketByLength(buckets),
              .settings = {.rate = *rate}};
}

nn::Model MakeModel(const Spec& spec, const Settings&) {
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

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const absl::StatusOr<Vocabulary> classes = VocabularyOf(trained, "label");
  if (!classes.ok()) return classes.status();
  const absl::StatusOr<nn::Prediction> logits = PredictRecord(
      trained,
      Features(OneFile(request.inputs[0], "audio"), trained.settings.rate));
  if (!logits.ok()) return logits.status();
  return classes->Decode(
      {Likeliest(logits->values.ref().row(0).As<float, kAny>())});
}

}  // namespace
}  // namespace classify

Recipe Classify() {
  return {.name = "classify",
          .summary =
              "Audio clips to a class. DIR holds one folder for each class, or "
              "files named LABEL_anything.",
          .make_data = classify::MakeData,
          .make_model = classify::MakeModel,
          .predict = classify::Predict,
          .trainer = {.optimizer = nn::Adam({.rate = 3e-3}), .clip = 1},
          .default_epochs = 30,
          .default_steps = 300};
}

}  // namespace shapeline::recipes
