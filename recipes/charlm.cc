// A language model of characters, whose state runs on from batch to batch.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace charlm {
namespace {

Dataset ReadTexts(const Reading& files) {
  return files.Records().Map("text", ReadText());
}

// One record, "text", of all the characters' ids.
Dataset OneSequence(const Dataset& texts, const Vocabulary& characters) {
  return texts.Map("text", Encode(characters)).Cache().Splice();
}

// Files are too few and too unequal to split by, so the end is held out.
DatasetSplit SplitOffTheEnd(const Dataset& sequence,
                            const LoaderOptions& options) {
  const absl::StatusOr<Loader> loader =
      SkippingBadRecords(options, [&](const LoaderOptions& opening) {
        return sequence.Batch(1).Open(opening);
      });
  const absl::StatusOr<BatchLayout> all =
      loader.ok() ? loader->Plan(0, 0) : loader.status();
  if (!all.ok()) return {Dataset(all.status()), Dataset(all.status())};
  const int64_t cut = all->lengths("text")[0] * 9 / 10;
  return {.kept = sequence.Map("text", Slice({.end = cut})),
          .held_out = sequence.Map("text", Slice({.begin = cut}))};
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const absl::StatusOr<Corpus> corpus = Understand(
      options,
      {.extensions = {"txt", "md"},
       .layouts = {EachFile("text", "the files are joined into one text")},
       .running_text = true});
  if (!corpus.ok()) return corpus.status();
  const Dataset texts = ReadTexts(corpus->train);
  const absl::StatusOr<Vocabulary> characters =
      FitTokens(texts, "text",
                {.unit = TokenUnit::kCharacter,
                 .normalization = Normalization::kNfc,
                 .unknown = true},
                options.loader);
  if (!characters.ok()) return characters.status();
  const Dataset all = OneSequence(texts, *characters);
  const std::optional<Reading>& test = corpus->test;
  const DatasetSplit parts =
      test ? DatasetSplit{all, OneSequence(ReadTexts(*test), *characters)}
           : SplitOffTheEnd(all, options.loader);
  const auto lanes = [](const Dataset& sequence) {
    return sequence.Map("text", ShiftTargets(), {.into = {"text", "next"}})
        .Lanes({.rows = 32, .length = 64, .keep_tails = true});
  };
  return Data{.train = lanes(parts.kept),
              .test = lanes(parts.held_out),
              .understanding = corpus->understanding};
}

nn::Model MakeModel(const Spec& spec, const Settings&) {
  nn::Model model(spec);
  const nn::Value next = model.Input("next");
  const int64_t classes = next.spec().range.value_or(ValueRange()).end;

  nn::Value x = model.Apply(nn::Embedding({.units = 64}), model.Input("text"));
  x = model.Apply(nn::Lstm({.units = 256, .layers = 2, .stateful = true}), x);
  x = model.Apply(nn::Dense({.units = classes}), x);
  model.Minimize(nn::CrossEntropy(), x, next);
  return model;
}

// The logits of what follows `ids`, which go on from the last call's unless
// they are the `first`.
absl::StatusOr<std::vector<float>> Feed(const Trained& trained,
                                        const std::vector<int32_t>& ids,
                                        bool first) {
  Array<int32_t, 1, kAny> row({1, std::ssize(ids)});
  std::ranges::copy(ids, row.view().begin());
  const absl::StatusOr<Batch> batch = Batch::FromTensors(
      {.fields = {{"text", row.tensor()}}, .resets = {first}});
  if (!batch.ok()) return batch.status();
  const absl::StatusOr<nn::Prediction> logits =
      trained.trainer.Predict(*batch, trained.model.output());
  if (!logits.ok()) return logits.status();
  const auto last =
      logits->values.ref().row(0).row(std::ssize(ids) - 1).As<float, kAny>();
  return std::vector(last.begin(), last.end());
}

// The greatest of the logits plus Gumbel noise is a draw from their softmax.
int32_t Sample(std::vector<float> logits, double temperature, Random& random) {
  for (float& logit : logits) {
    logit -= static_cast<float>(temperature *
                                std::log(-std::log(random.Uniform(1e-300, 1))));
  }
  return Likeliest({logits.data(), {std::ssize(logits)}});
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const absl::StatusOr<Vocabulary> characters = VocabularyOf(trained, "text");
  if (!characters.ok()) return characters.status();
  std::string text = request.inputs[0];
  absl::StatusOr<std::vector<int32_t>> ids =
      EncodeText(*characters, text.empty() ? "\n" : text);
  if (!ids.ok()) return ids.status();
  Random random(request.seed);
  const int64_t length = request.length > 0 ? request.length : 400;
  for (int64_t step = 0; step < length; ++step) {
    absl::StatusOr<std::vector<float>> logits = Feed(trained, *ids, step == 0);
    if (!logits.ok()) return logits.status();
    if (const auto id = characters->unknown()) (*logits)[*id] = -INFINITY;
    *ids = {Sample(*logits, request.temperature, random)};
    text += characters->Decode(*ids);
  }
  return text;
}

}  // namespace
}  // namespace charlm

Recipe CharLm() {
  return {.name = "charlm",
          .summary =
              "The next character. DIR holds .txt or .md files, or is one text "
              "file.",
          .options = {"--length", "--temperature"},
          .make_data = charlm::MakeData,
          .make_model = charlm::MakeModel,
          .predict = charlm::Predict,
          .takes_text = true,
          .trainer = {.optimizer = nn::Adam({.rate = 4e-3}), .clip = 1},
          .default_epochs = 1,
          .default_steps = 2000};
}

}  // namespace shapeline::recipes
