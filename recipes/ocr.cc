// Images of text lines to their text, with no alignment given.
#include <algorithm>
#include <string_view>

#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace ocr {
namespace {

bool HasSeveralLines(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"\n", "\r", "\v", "\f", "\u2028",
                                              "\u2029"},
      [&](std::string_view end) {
        return text.find(end) != std::string_view::npos;
      });
}

absl::StatusOr<std::string> OneLine(std::string_view text) {
  if (!HasSeveralLines(text)) return std::string(text);
  return absl::DataLossError(
      "its text has several lines, but the model reads one; cut the image and "
      "the text into lines");
}

// To f32[width, 32, 1], so that steps run along the line. Paper is 0, as
// padding is.
Dataset Columns(const Dataset& lines) {
  return lines
      .Map("image",
           DecodeImage({.channels = 1, .alpha = AlphaPolicy::kComposite}))
      .Map("image", Resize({.height = 32}))
      .Map("image", Transpose())
      .Map("image", Scale({.divide = -255, .add = 1}));
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  CorpusKind kind = WithTranscripts("image", ImageExtensions());
  std::ranges::reverse(kind.layouts);  // A .txt for each is the usual here.
  const absl::StatusOr<Corpus> corpus = Understand(options, kind);
  if (!corpus.ok()) return corpus.status();
  DatasetSplit lines = corpus->TrainAndTest(Transcribed);
  Strings training_texts;
  for (Dataset* some : {&lines.held_out, &lines.kept}) {
    absl::StatusOr<Strings> texts = ReadStrings(*some, "text", options.loader);
    if (!texts.ok()) return texts.status();
    // Only a corpus that needs the check has the stage, so others keep their
    // states.
    if (std::erase_if(*texts, HasSeveralLines) > 0) {
      *some = some->Map("text", OneLine, {.name = "OneLine"});
    }
    if (texts->empty())
      return ReadStrings(*some, "text", options.loader).status();
    training_texts = *std::move(texts);
  }
  const absl::StatusOr<Vocabulary> characters =
      FitTokens(FromVector(training_texts, {.field = "text"}), "text",
                {.unit = TokenUnit::kCharacter,
                 .normalization = Normalization::kNfc,
                 .blank = true,
                 .unknown = true},
                options.loader);
  if (!characters.ok()) return characters.status();
  const auto batches = [&](const Dataset& some) {
    return Columns(some.Map("text", Encode(*characters)))
        .Cache()
        .BucketByLength({.field = "image",
                         .budget = 6000,
                         .max_rows = 4,
                         .overlong = Overlong::kAlone});
  };
  return Data{.train = batches(lines.kept),
              .test = batches(lines.held_out),
              .settings = {.groups = options.settings.groups},
              .understanding = corpus->understanding};
}

nn::Model MakeModel(const Spec& spec, const Settings& settings) {
  nn::Model model(spec);
  const nn::Value text = model.Input("text");
  const int64_t classes = text.spec().range.value_or(ValueRange()).end;

  nn::Value x = model.Input("image");
  for (const int64_t filters : {16, 32}) {
    x = model.Apply(nn::Conv2D({.filters = filters, .kernel = 3}), x);
    x = model.Apply(nn::MaxPool(), x);
    x = model.Apply(nn::ReLU(), x);
  }
  x = model.Apply(nn::Reshape({.keep = 1}), x);
  x = model.Apply(nn::LayerNorm(), x);
  x = model.Apply(nn::Dropout({.rate = 0.2}), x);
  // Only its projection mixes the groups of a group LSTM.
  const bool grouped = settings.groups > 1;
  x = model.Apply(nn::Lstm({.units = grouped ? 128 : 96,
                            .bidirectional = true,
                            .projection = grouped ? 96 : 0,
                            .groups = settings.groups}),
                  x);
  x = model.Apply(nn::Dense({.units = classes}), x);
  model.Minimize(nn::Ctc(), x, text);
  return model;
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const absl::StatusOr<Vocabulary> characters = VocabularyOf(trained, "text");
  if (!characters.ok()) return characters.status();
  const absl::StatusOr<nn::Prediction> logits =
      PredictRecord(trained, Columns(OneFile(request.inputs[0], "image")));
  if (!logits.ok()) return logits.status();
  const auto ids =
      nn::CtcGreedyDecode(*logits, characters->blank().value_or(0));
  if (!ids.ok()) return ids.status();
  return characters->Decode(ids->front());
}

}  // namespace
}  // namespace ocr

Recipe Ocr() {
  return {
      .name = "ocr",
      .summary =
          "Text from images of lines. DIR holds images, each with a .txt "
          "of the same name, or a manifest.",
      .options = {"--groups", "--manifest", "--file-column", "--text-column"},
      .layouts = {"pairs", "manifest"},
      .make_data = ocr::MakeData,
      .make_model = ocr::MakeModel,
      .predict = ocr::Predict,
      .trainer = {.optimizer = nn::Adam({.rate = 3e-3}), .clip = 1},
      .default_epochs = 10,
      .default_steps = 4000};
}

}  // namespace shapeline::recipes
