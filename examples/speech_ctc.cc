// Usage: speech_ctc MANIFEST EPOCHS
// Speech recognition with CTC, from a manifest with the columns `audio` and
// `text`. It holds out a tenth, and prints what it hears in some of those.
// StatusOr::value() throws its error.
#include <shapeline/shapeline.h>

#include <filesystem>
#include <iostream>

namespace sl = shapeline;
namespace nn = shapeline::nn;

sl::Dataset Batches(const sl::Dataset& rows, const sl::Vocabulary& letters) {
  return rows.Map("text", sl::Encode(letters))
      .Map("audio", sl::DecodeAudio({.rate = 8000, .resample = true}))
      .Map("audio", sl::LogMel({.bins = 40}))
      .Map("audio", sl::Normalize())
      .Cache()
      .BucketByLength(
          {.field = "audio", .budget = 1500, .overlong = sl::Overlong::kAlone});
}

nn::Model MakeModel(const sl::Spec& spec, int64_t letters) {
  nn::Model model(spec);
  nn::Value x = model.Input("audio");
  x = model.Apply(nn::Conv1D({.filters = 96, .kernel = 5, .stride = 2}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Gru({.units = 96, .bidirectional = true}), x);
  x = model.Apply(nn::Dense({.units = letters}), x);
  model.Minimize(nn::Ctc(), x, model.Input("text"));
  return model;
}

void Run(const std::string& manifest, int64_t epochs) {
  // The same records stay held out if a corpus with absolute paths moves.
  const std::string folder = std::filesystem::path(manifest).parent_path();
  const auto [kept, held_out] =
      sl::ReadManifest(manifest,
                       {.columns = {{"audio", sl::ColumnType::kPath}, {"text"}},
                        .key = "audio",
                        .key_function = sl::KeysRelativeTo(folder)})
          .Split();
  const sl::Vocabulary letters =
      sl::FitVocabulary(kept, "text",
                        {.vocabulary = {.unit = sl::TokenUnit::kCharacter,
                                        .blank = true,
                                        .unknown = true}})
          .value();
  sl::Loader train = Batches(kept, letters).Open().value();
  sl::Loader test = Batches(held_out, letters).Open().value();

  const nn::Model model = MakeModel(train.spec(), letters.size());
  nn::Trainer trainer =
      nn::Trainer::Create(model, nn::CpuDevice().value(), train,
                          {.optimizer = nn::Adam({.rate = 5e-3}), .clip = 1})
          .value();
  const nn::Progress run =
      trainer
          .Fit(train, {.epochs = epochs, .warm_up = 0.05, .cosine_decay = true})
          .value();
  std::cout << "cer " << trainer.Evaluate(test).value().metrics.at("cer")
            << " after " << run.steps << " steps\n";

  const sl::Batch batch = test.NextEpoch().First().value();
  const auto heard =
      nn::CtcGreedyDecode(trainer.Predict(batch, model.output()).value(),
                          letters.blank().value_or(0))
          .value();
  for (size_t row = 0; const std::string& key : batch.keys()) {
    std::cout << key << '\t' << letters.Decode(heard[row++]) << '\n';
  }
}

int main(int argc, char** argv) try {
  if (argc != 3)
    throw std::invalid_argument("Usage: speech_ctc MANIFEST EPOCHS");
  Run(argv[1], std::stoll(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
