// Audio clips to a class.
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/labels.h"
#include "shapeline/recipes/layouts/manifests.h"
#include "shapeline/recipes/layouts/value_files.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace classify {
namespace {

constexpr int64_t kBins = 40;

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
  const absl::StatusOr<Corpus> corpus = Understand(
      options, {AudioExtensions(),
                {ClassFolders("audio"), ClassesInNames("audio"),
                 ListedInManifest({"audio", "label"}, AudioExtensions()),
                 WithClassFiles("audio")}});
  if (!corpus.ok()) return corpus.status();
  const Dataset all = corpus->train.Records();
  const absl::StatusOr<Vocabulary> classes =
      FitTokens(all, "label", {}, options.loader);
  if (!classes.ok()) return classes.status();
  // Above the lowest, the rate of a recording would give away its class.
  const absl::StatusOr<int> rate =
      LowestRate(all, "audio", 16000, options.loader);
  if (!rate.ok()) return rate.status();

  const DatasetSplit clips = corpus->TrainAndTest([&](const Reading& some) {
    return some.Records().Map("label", Encode(*classes));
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
              .settings = {.rate = *rate},
              .understanding = corpus->understanding};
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
              "Audio clips to a class. DIR holds one folder for each class, "
              "files named LABEL_anything, or a manifest.",
          .options = {"--label-pattern", "--manifest", "--file-column",
                      "--label-column"},
          .layouts = {"folders", "names", "manifest", "pairs"},
          .make_data = classify::MakeData,
          .make_model = classify::MakeModel,
          .predict = classify::Predict,
          .trainer = {.optimizer = nn::Adam({.rate = 3e-3}), .clip = 1},
          .default_epochs = 30,
          .default_steps = 300};
}

}  // namespace shapeline::recipes
