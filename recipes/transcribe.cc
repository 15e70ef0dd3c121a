// Speech to text, with no alignment given.
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/kaldi.h"
#include "shapeline/recipes/layouts/manifests.h"
#include "shapeline/recipes/layouts/pairs.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/recipes/transcripts.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace transcribe {
namespace {

// Narrow-band audio has too few frequencies for 80.
int64_t BinsAt(int64_t rate) { return rate < 16000 ? 40 : 80; }

// Of each file, or of the segment that a record's fields give.
Dataset Samples(const Dataset& utterances, int64_t rate) {
  DecodeAudioOptions options = {.rate = static_cast<int>(rate),
                                .resample = true,
                                .channels = ChannelPolicy::kMix};
  if (!utterances.spec().Find("start").ok())
    return utterances.Map("audio", DecodeAudio(options));
  options.ends = utterances.spec().Find("end").ok();
  options.overrun = 0.5;  // As Kaldi's extract-segments allows.
  return utterances.Map({"audio", "start", options.ends ? "end" : "duration"},
                        DecodeAudio(options));
}

Dataset Features(const Dataset& samples, int64_t rate) {
  return samples
      .Map("audio",
           KaldiFbank({.bins = BinsAt(rate), .definition = kLhotseFbank}))
      .Map("audio", Normalize())
      .Rename("audio", "fbank");
}

// Adds to records with a "transcript" its ids, as "text".
using Encoder = std::function<Dataset(const Dataset&)>;

absl::StatusOr<Encoder> FitCharacters(const Dataset& training,
                                      const LoaderOptions& options) {
  const absl::StatusOr<Vocabulary> characters = FitTokens(
      training, "transcript",
      {.unit = TokenUnit::kCharacter, .blank = true, .unknown = true}, options);
  if (!characters.ok()) return characters.status();
  return [characters = *characters](const Dataset& some) {
    return some.Map("transcript", Encode(characters), {.into = "text"});
  };
}

// The model gets a class for just those pieces that occur in training.
absl::StatusOr<Encoder> FitPieces(const Dataset& training,
                                  const DataOptions& options,
                                  Strings& warnings) {
  const absl::StatusOr<TokenizerPtr> tokenizer =
      LoadSentencePiece(options.tokenizer);
  if (!tokenizer.ok()) return tokenizer.status();
  absl::StatusOr<PieceSplitter> splitter = PieceSplitter::Create(*tokenizer);
  if (!splitter.ok()) return splitter.status();
  const auto split =
      [splitter = std::make_shared<PieceSplitter>(*std::move(splitter)),
       version = (*tokenizer)->fingerprint()](const Dataset& some) {
        return some.Map(
            "transcript",
            [splitter](std::string_view text) { return splitter->Split(text); },
            {.into = "text", .name = "SentencePiece", .version = version});
      };

  auto columns =
      ReadColumns(split(training), {"transcript", "text"}, options.loader);
  if (!columns.ok()) return columns.status();
  Strings& texts = columns->back();
  const auto has_unknown = [](const std::string& text) {
    return text.find(PieceSplitter::kUnknown) != std::string::npos;
  };
  if (const auto first = std::ranges::find_if(texts, has_unknown);
      first != texts.end()) {
    warnings.push_back(absl::StrCat(
        Quoted(options.tokenizer), " lacks pieces for ",
        std::count_if(first, texts.end(), has_unknown), " of ",
        CountOf(std::ssize(texts), "training text"), ", and gives ",
        Quoted(*first), " for ",
        Quoted(columns->front()[first - texts.begin()]),
        options.normalize_text ? ""
                               : "; if it was trained on lower case without "
                                 "punctuation, add --normalize-text"));
  }
  // This marks the vocabulary as one of pieces, whatever the texts hold.
  texts.emplace_back(PieceSplitter::kWordMark);
  const absl::StatusOr<Vocabulary> pieces =
      FitTokens(FromVector(texts, {.field = "text"}), "text",
                {.unit = TokenUnit::kWord, .blank = true, .unknown = true},
                options.loader);
  if (!pieces.ok()) return pieces.status();
  return [split, pieces = *pieces](const Dataset& some) {
    return split(some).Map("text", Encode(pieces));
  };
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  CorpusKind kind = {AudioExtensions(),
                     {ListedInManifest({"audio", "text", /*segments=*/true},
                                       AudioExtensions()),
                      WithTextFiles("audio"), KaldiFolders(AudioExtensions())}};
  kind.extensions.emplace_back("txt");
  absl::StatusOr<Corpus> corpus = Understand(options, kind);
  if (!corpus.ok()) return corpus.status();
  const bool normalize = options.normalize_text;
  const DatasetSplit rows = corpus->TrainAndTest([&](const Reading& reading) {
    return Transcribed(reading).Map(
        "text",
        [normalize](std::string_view text) {
          return CleanTranscript(text, normalize);
        },
        {.into = "transcript",
         .name = normalize ? "NormalizeText" : "CleanText",
         .version = "1"});
  });
  const absl::StatusOr<Encoder> encode =
      options.tokenizer.empty()
          ? FitCharacters(rows.kept, options.loader)
          : FitPieces(rows.kept, options, corpus->understanding.warnings);
  if (!encode.ok()) return encode.status();
  const absl::StatusOr<int> rate =
      LowestRate(rows.kept, "audio", 16000, options.loader);
  if (!rate.ok()) return rate.status();

  const Dataset perturbed = Samples((*encode)(rows.kept), *rate)
                                .Select({"audio", "text"})
                                .Cache()
                                .Map("audio", RandomSpeed());
  const BucketOptions buckets = {.field = "fbank",
                                 .budget = 8000,  // Frames: 80 seconds.
                                 .max_rows = 16,
                                 .overlong = Overlong::kAlone};
  return Data{
      .train = Features(perturbed, *rate)
                   .Map("fbank", SpecAugment({.max_bins = BinsAt(*rate) / 8,
                                              .max_frames = 25,
                                              .max_frame_share = 0.05}))
                   .Shuffle()
                   .BucketByLength(buckets),
      .test = Features(Samples((*encode)(rows.held_out), *rate), *rate)
                  .Select({"fbank", "text", "transcript"})
                  .BucketByLength(buckets),
      .settings = {.rate = *rate},
      .understanding = corpus->understanding};
}

nn::Model MakeModel(const Spec& spec, const Settings&) {
  nn::Model model(spec);
  const nn::Value text = model.Input("text");
  const int64_t classes = text.spec().range.value_or(ValueRange()).end;

  // 33 steps a second leave room for the characters of fast speech.
  nn::Value x = model.Input("fbank");
  x = model.Apply(nn::Conv1D({.filters = 128, .kernel = 7, .stride = 3}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Conv1D({.filters = 128, .kernel = 3}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::LayerNorm(), x);
  x = model.Apply(
      nn::Gru(
          {.units = 128, .layers = 2, .bidirectional = true, .dropout = 0.1}),
      x);
  x = model.Apply(nn::Dense({.units = classes}), x);
  model.Minimize(nn::Ctc(), x, text);
  return model;
}

// The text of each row, by greedy decoding.
absl::StatusOr<Strings> Hypotheses(const Trained& trained,
                                   const nn::Prediction& logits) {
  const absl::StatusOr<Vocabulary> tokens = VocabularyOf(trained, "text");
  if (!tokens.ok()) return tokens.status();
  const auto rows = nn::CtcGreedyDecode(logits, tokens->blank().value_or(0));
  if (!rows.ok()) return rows.status();
  Strings texts;
  texts.reserve(rows->size());
  for (const std::vector<int32_t>& ids : *rows)
    texts.push_back(nn::DecodeWords(*tokens, ids));
  return texts;
}

// The loss compares ids. This compares texts, so the rates mean the same for
// any tokenizer, and what the vocabulary cannot spell counts in full.
absl::Status Score(const Trained& trained, BatchSource& test,
                   Metrics& metrics) {
  nn::ErrorCount words;
  nn::ErrorCount characters;
  for (const absl::StatusOr<Batch>& batch : test.NextEpoch()) {
    if (!batch.ok()) return batch.status();
    const absl::StatusOr<nn::Prediction> logits =
        trained.trainer.Predict(*batch, trained.model.output());
    if (!logits.ok()) return logits.status();
    const absl::StatusOr<Strings> heard = Hypotheses(trained, *logits);
    if (!heard.ok()) return heard.status();
    const auto said = batch->tensor("transcript")->As<std::string, kAny>();
    for (int64_t row = 0; row < batch->rows(); ++row) {
      if (logits->lengths[row] == 0) continue;  // Filler, or skipped.
      words += nn::CountWordErrors(said(row), (*heard)[row]);
      characters += nn::CountCharacterErrors(said(row), (*heard)[row]);
    }
  }
  metrics["wer"] = words.rate();
  metrics["cer"] = characters.rate();
  return absl::OkStatus();
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const int64_t rate = trained.settings.rate;
  const absl::StatusOr<nn::Prediction> logits = PredictRecord(
      trained,
      Features(Samples(OneFile(request.inputs[0], "audio"), rate), rate));
  if (!logits.ok()) return logits.status();
  absl::StatusOr<Strings> texts = Hypotheses(trained, *logits);
  if (!texts.ok()) return texts.status();
  return std::move(texts->front());
}

}  // namespace
}  // namespace transcribe

Recipe Transcribe() {
  return {.name = "transcribe",
          .summary =
              "Speech to text. DIR holds recordings with a manifest or a .txt "
              "for each, a LibriSpeech tree, or Kaldi folders.",
          .options = {"--tokenizer", "--normalize-text", "--manifest",
                      "--file-column", "--text-column"},
          .layouts = {"manifest", "pairs", "kaldi"},
          .make_data = transcribe::MakeData,
          .make_model = transcribe::MakeModel,
          .score = transcribe::Score,
          .predict = transcribe::Predict,
          .trainer = {.optimizer = nn::Adam({.rate = 2e-3}), .clip = 1},
          .default_epochs = 20,
          .default_steps = 4000};
}

}  // namespace shapeline::recipes
