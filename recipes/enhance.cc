// Clean speech from one noisy track or more.
#include <algorithm>
#include <cmath>

#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/pairs.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace enhance {
namespace {

using Names = std::vector<std::string>;

// Speech is about a tenth of full scale, and initial weights expect about 1.
constexpr float kGain = 10;

// From a path to f32[samples, 1].
Dataset DecodeTrack(const Dataset& files, const std::string& track,
                    int64_t rate) {
  return files
      .Map(track, DecodeAudio({.rate = static_cast<int>(rate),
                               .resample = true,
                               .channels = ChannelPolicy::kMix}))
      .Map(track, Scale({.multiply = kGain}))
      .Map(track, Reshape({.keep = 1}));
}

Dataset DecodeTracks(Dataset takes, const Names& tracks, int64_t rate) {
  for (const std::string& track : tracks) {
    takes = DecodeTrack(takes, track, rate);
    if (track == tracks[0]) continue;
    takes = takes.DeclareEqual({.field = track, .other_field = tracks[0]});
  }
  return takes;
}

// "clean" comes first.
Names TracksOf(const Reading& takes) {
  Names tracks;
  for (const Dataset& files : takes.branches)
    tracks.push_back(files.spec().fields[0].name);
  return tracks;
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const absl::StatusOr<Corpus> corpus =
      Understand(options, {AudioExtensions(), {CleanAndNoisy()}});
  if (!corpus.ok()) return corpus.status();
  const absl::StatusOr<int> rate = LowestRate(corpus->train.branches.front(),
                                              "clean", 48000, options.loader);
  if (!rate.ok()) return rate.status();
  const Names tracks = TracksOf(corpus->train);
  const Names tested = TracksOf(corpus->test.value_or(corpus->train));
  for (const std::string& track : tracks) {
    if (Contains(tested, track)) continue;
    return absl::NotFoundError(
        "the test data lacks the input " + Quoted(track) +
        "; name its files as those for training are named");
  }

  const DatasetSplit takes = corpus->TrainAndTest([&](const Reading& some) {
    return TracksOf(some) == tracks ? some.Records()
                                    : some.Records().Select(tracks);
  });
  const auto frames = [&](const Dataset& files) {
    Dataset cut = DecodeTracks(files, tracks, *rate);
    for (const std::string& track : tracks) {
      cut = cut.Map(track, Frame({.length = 10000, .tail = Tail::kPad}));
    }
    return cut.Unbatch();
  };
  return Data{.train = frames(takes.kept).Shuffle().Batch(4),
              .test = frames(takes.held_out).Batch(4),
              .settings = {.rate = *rate},
              .understanding = corpus->understanding};
}

Names InputNames(const Spec& spec) {
  Names names;
  for (const FieldSpec& field : spec.fields) {
    if (field.name != "clean") names.push_back(field.name);
  }
  return names;
}

nn::Model MakeModel(const Spec& spec, const Settings&) {
  nn::Model model(spec);
  std::vector<nn::Value> filtered;
  for (const std::string& name : InputNames(spec)) {
    filtered.push_back(model.Apply(nn::Conv1D({.filters = 32, .kernel = 31}),
                                   model.Input(name)));
  }
  nn::Value x =
      filtered.size() == 1 ? filtered[0] : model.Apply(nn::Add(), filtered);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Conv1D({.filters = 32, .kernel = 5, .dilation = 4}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Conv1D({.filters = 1, .kernel = 15}), x);
  model.Minimize(nn::MeanSquaredError(), x, model.Input("clean"));
  return model;
}

// The gain over the least noisy input, with all samples pooled.
absl::Status Score(const Trained& trained, BatchSource& test,
                   Metrics& metrics) {
  const Names inputs = InputNames(trained.spec);
  std::vector<double> noise(inputs.size());
  double left = 0;
  absl::Status status = ForEachRow(trained, test, [&](const Row& row) {
    const auto clean = row["clean"].As<float, kAny, 1>();
    const auto error = [&](const TensorRef& track) {
      const auto samples = track.As<float, kAny, 1>();
      double sum = 0;
      for (int64_t i = 0; i < row.length(); ++i) {
        sum += std::pow(samples(i, 0) - clean(i, 0), 2);
      }
      return sum;
    };
    left += error(row.output());
    for (size_t i = 0; i < inputs.size(); ++i)
      noise[i] += error(row[inputs[i]]);
  });
  metrics["snr_gain_db"] = 10 * std::log10(std::ranges::min(noise) / left);
  return status;
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const Names tracks = InputNames(trained.spec);
  std::vector<Dataset> files;
  files.reserve(tracks.size());
  for (size_t i = 0; i < tracks.size(); ++i) {
    files.push_back(OneFile(request.inputs[i], tracks[i]));
  }
  const int64_t rate = trained.settings.rate;
  absl::StatusOr<nn::Prediction> clean =
      PredictRecord(trained, DecodeTracks(Zip(files), tracks, rate));
  if (!clean.ok()) return clean.status();
  const auto samples = clean->values.ref().row(0).As<float, kAny, 1>();
  for (float& sample : samples) sample /= kGain;
  return Written(WriteWav(request.output, samples,
                          {.rate = static_cast<int>(rate), .clip = true}));
}

}  // namespace
}  // namespace enhance

Recipe Enhance() {
  return {.name = "enhance",
          .summary =
              "Clean speech from noisy. DIR holds clean/, and one folder of "
              "aligned recordings for each input.",
          .make_data = enhance::MakeData,
          .make_model = enhance::MakeModel,
          .score = enhance::Score,
          .predict = enhance::Predict,
          .output_extension = "wav",
          .input_names = enhance::InputNames,
          .trainer = {.optimizer = nn::Adam({.rate = 3e-3}),
                      .clip = 1,
                      .max_magnitude = kMaxAmplitude * enhance::kGain},
          .default_epochs = 1,
          .default_steps = 1500};
}

}  // namespace shapeline::recipes
