// Text to log-mel frames: each from the text and the frames before it.
#include <algorithm>
#include <cmath>

#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace tts {
namespace {

constexpr int64_t kBins = 40;
constexpr int64_t kWidth = 128;
// The decoder's convolutions reach no further back.
constexpr int64_t kFramesInSight = 16;
constexpr float kFloor = 1e-5F;
constexpr float kSilence = -11.5F;  // The logarithm of kFloor.
// Brings log-mel values to about where initial weights expect them.
constexpr ScaleOptions kToInput = {.divide = 4, .add = 1};

Dataset Frames(const Dataset& utterances, int rate) {
  return utterances
      .Map("audio", DecodeAudio({.rate = rate,
                                 .resample = true,
                                 .channels = ChannelPolicy::kMix}))
      .Map("audio", LogMel({.bins = kBins, .offset = kFloor}))
      .Rename("audio", "mel");
}

// Adds for each frame the one before it, as "previous" and, scaled, as "input".
Dataset Shifted(const Dataset& frames) {
  return frames
      .Map("mel", ShiftTargets({.start = kSilence}),
           {.into = {"previous", "mel"}})
      .Map("previous", Scale(kToInput), {.into = "input"});
}

Dataset Bucketed(const Dataset& utterances) {
  return Shifted(utterances)
      .BucketByLength({.field = "mel",
                       .budget = 2000,
                       .second_field = "text",
                       .second_budget = 400,
                       .overlong = Overlong::kAlone});
}

absl::StatusOr<int64_t> FramesPerCharacter(const Dataset& batches,
                                           const LoaderOptions& options) {
  const absl::StatusOr<Loader> loader = SkippingBadRecords(
      options,
      [&](const LoaderOptions& opening) { return batches.Open(opening); });
  if (!loader.ok()) return loader.status();
  int64_t frames = 0;
  int64_t characters = 1;
  for (int64_t step = 0; step < loader->steps(); ++step) {
    const absl::StatusOr<BatchLayout> batch = loader->Plan(0, step);
    if (!batch.ok()) return batch.status();
    frames += batch->step_tokens("mel");
    characters += batch->step_tokens("text");
  }
  return (frames + characters - 1) / characters;
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const absl::StatusOr<Corpus> corpus =
      Understand(options, WithTranscripts("audio", AudioExtensions()));
  if (!corpus.ok()) return corpus.status();
  const DatasetSplit rows = corpus->TrainAndTest(Transcribed);
  const absl::StatusOr<Vocabulary> characters =
      FitTokens(rows.kept, "text",
                {.unit = TokenUnit::kCharacter,
                 .normalization = Normalization::kNfkcCaseFold,
                 .unknown = true},
                options.loader);
  if (!characters.ok()) return characters.status();
  const absl::StatusOr<int> rate =
      LowestRate(rows.kept, "audio", 24000, options.loader);
  if (!rate.ok()) return rate.status();

  const auto features = [&](const Dataset& some) {
    return Frames(some.Map("text", Encode(*characters)), *rate);
  };
  const Dataset train = Bucketed(features(rows.kept).Cache());
  const Dataset test = features(rows.held_out);
  const absl::StatusOr<int64_t> pace =
      FramesPerCharacter(train, options.loader);
  if (!pace.ok()) return pace.status();
  return Data{
      .train = train,
      .test = Bucketed(test),
      .settings = {.rate = *rate, .frames_per_character = *pace},
      .controls = {{"shuffled_text",
                    Bucketed(test.Select("mel").Draw(test.Select("text")))}},
      .understanding = corpus->understanding};
}

nn::Value Block(nn::Model& model, const nn::Value& x, int64_t kernel,
                int64_t dilation, nn::Padding padding) {
  const nn::Value change = model.Apply(nn::Conv1D({.filters = kWidth,
                                                   .kernel = kernel,
                                                   .dilation = dilation,
                                                   .padding = padding}),
                                       model.Apply(nn::ReLU(), x));
  return model.Apply(nn::Add(), {x, change});
}

nn::Model MakeModel(const Spec& spec, const Settings&) {
  using enum nn::Padding;
  nn::Model model(spec);
  nn::Value text =
      model.Apply(nn::Embedding({.units = kWidth}), model.Input("text"));
  text = Block(model, text, 5, 1, kSame);

  nn::Value x = model.Apply(
      nn::Conv1D({.filters = kWidth, .kernel = 3, .padding = kCausal}),
      model.Input("input"));
  x = Block(model, x, 3, 2, kCausal);
  x = Block(model, x, 3, 4, kCausal);
  const nn::Value query = model.Apply(nn::LayerNorm(), x);
  const nn::Value key = model.Apply(nn::Dense({.units = kWidth}), text);
  const nn::Value heard =
      model.Apply(nn::Attention({.heads = 2}), {query, key, text});
  x = model.Apply(nn::Add(), {x, heard});
  x = Block(model, x, 2, 1, kCausal);
  x = model.Apply(nn::Dense({.units = kBins}), x);
  x = model.Apply(nn::Add(), {x, model.Input("previous")});
  model.Minimize(nn::MeanAbsoluteError(), x, model.Input("mel"));
  return model;
}

// Compares the error with that of repeating the last frame.
absl::Status Score(const Trained& trained, BatchSource& test,
                   Metrics& metrics) {
  double sum = 0;
  double values = 0;
  absl::Status status = ForEachRow(trained, test, [&](const Row& row) {
    const float* mel = row["mel"].As<float, kAny, kBins>().data();
    const float* previous = row["previous"].As<float, kAny, kBins>().data();
    for (int64_t i = 0; i < row.length() * kBins; ++i, ++values) {
      sum += std::abs(mel[i] - previous[i]);
    }
  });
  metrics["repeat_mae"] = sum / values;
  metrics["mae_reduction"] = 1 - metrics["mae"] / metrics["repeat_mae"];
  return status;
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const absl::StatusOr<Vocabulary> characters = VocabularyOf(trained, "text");
  if (!characters.ok()) return characters.status();
  const absl::StatusOr<std::vector<int32_t>> ids =
      EncodeText(*characters, request.inputs[0]);
  if (!ids.ok()) return ids.status();
  Array<int32_t, 1, kAny> text({1, std::ssize(*ids)});
  std::ranges::copy(*ids, text.view().begin());

  const int64_t length =
      request.length > 0
          ? request.length
          : std::ssize(*ids) * trained.settings.frames_per_character;
  // The first frame is the silence that all start from.
  std::vector<float> frames(kBins, kSilence);
  for (int64_t made = 0; made < length; ++made) {
    const int64_t seen = std::min(made + 1, kFramesInSight);
    Array<float, 1, kAny, kBins> previous({1, seen, kBins});
    std::copy(frames.end() - seen * kBins, frames.end(),
              previous.view().begin());
    Array<float, 1, kAny, kBins> input = previous;
    for (float& value : input.view())
      value = value / kToInput.divide + kToInput.add;
    const absl::StatusOr<Batch> batch =
        Batch::FromTensors({.fields = {{"text", text.tensor()},
                                       {"previous", previous.tensor()},
                                       {"input", input.tensor()}}});
    if (!batch.ok()) return batch.status();
    const absl::StatusOr<nn::Prediction> next =
        trained.trainer.Predict(*batch, trained.model.output());
    if (!next.ok()) return next.status();
    const auto frame =
        next->values.ref().row(0).row(seen - 1).As<float, kBins>();
    frames.insert(frames.end(), frame.begin(), frame.end());
  }
  return Written(WriteNpy(
      request.output,
      View<const float, kAny, kBins>(frames.data() + kBins, {length, kBins})));
}

}  // namespace
}  // namespace tts

Recipe Tts() {
  return {
      .name = "tts",
      .summary =
          "Text to log-mel frames. DIR holds recordings, and a manifest "
          "of their texts or a .txt for each.",
      .options = {"--length", "--manifest", "--file-column", "--text-column"},
      .layouts = {"manifest", "pairs"},
      .make_data = tts::MakeData,
      .make_model = tts::MakeModel,
      .score = tts::Score,
      .predict = tts::Predict,
      .output_extension = "npy",
      .takes_text = true,
      .trainer = {.optimizer = nn::Adam({.rate = 2e-3}), .clip = 1},
      .default_epochs = 5,
      .default_steps = 4000};
}

}  // namespace shapeline::recipes
