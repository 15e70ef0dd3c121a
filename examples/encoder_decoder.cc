// Usage: encoder_decoder MANIFEST EPOCHS TEXT...
// An LSTM encoder-decoder on characters, from a manifest with the columns
// `source` and `target`. It holds out a tenth, and then translates each TEXT.
// StatusOr::value() throws its error.
#include <shapeline/shapeline.h>

#include <algorithm>
#include <iostream>

namespace sl = shapeline;
namespace nn = shapeline::nn;

constexpr int64_t kUnits = 96;
constexpr size_t kLongestAnswer = 200;

// A line break starts and ends each target.
std::string BetweenLineBreaks(const std::string& text) {
  return '\n' + text + '\n';
}

sl::Vocabulary Letters(const sl::Dataset& rows, const std::string& field) {
  return sl::FitVocabulary(rows, field,
                           {.vocabulary = {.unit = sl::TokenUnit::kCharacter,
                                           .unknown = true}})
      .value();
}

nn::Model MakeModel(const sl::Spec& spec, int64_t letters) {
  nn::Model model(spec);
  nn::Value x =
      model.Apply(nn::Embedding({.units = 32}), model.Input("source"));
  x = model.Apply(nn::Lstm({.units = kUnits, .name = "encoder"}), x);
  const nn::Value state = model.Apply(nn::LastState(), x);

  // The decoder starts from that state, and also sees it at every step.
  const nn::Value so_far = model.Input("target");
  nn::Value y = model.Apply(nn::Embedding({.units = 32}), so_far);
  y = model.Apply(nn::Concat(),
                  {y, model.Apply(nn::RepeatOverTime(), {state, so_far})});
  y = model.Apply(nn::Lstm({.units = kUnits, .name = "decoder"}), {y, state});
  y = model.Apply(nn::Dense({.units = letters}), y);
  model.Minimize(nn::CrossEntropy({.label_smoothing = 0.05}), y,
                 model.Input("next"));
  return model;
}

// A batch's field of one row.
sl::Tensor OneRow(const std::vector<int32_t>& ids) {
  sl::Array<int32_t, 1, sl::kAny> row({1, std::ssize(ids)});
  std::ranges::copy(ids, row.view().begin());
  return row.tensor();
}

// Greedy decoding: the likeliest letter is appended, until that is `end`.
std::vector<int32_t> Translate(nn::Trainer& trainer, const nn::Value& logits,
                               const std::vector<int32_t>& source,
                               int32_t end) {
  std::vector<int32_t> target = {end};
  while (target.size() <= kLongestAnswer) {
    const sl::Batch batch =
        sl::Batch::FromTensors({.fields = {{"source", OneRow(source)},
                                           {"target", OneRow(target)}}})
            .value();
    const nn::Prediction steps = trainer.Predict(batch, logits).value();
    const auto last = steps.values.ref()
                          .row(0)
                          .row(steps.lengths[0] - 1)
                          .As<float, sl::kAny>();
    const auto id =
        static_cast<int32_t>(std::ranges::max_element(last) - last.begin());
    if (id == end) break;
    target.push_back(id);
  }
  return {target.begin() + 1, target.end()};
}

int main(int argc, char** argv) try {
  if (argc < 3) {
    throw std::invalid_argument(
        "Usage: encoder_decoder MANIFEST EPOCHS TEXT...");
  }
  const auto [kept, held_out] =
      sl::ReadManifest(argv[1], {.columns = {{"source"}, {"target"}}})
          .Map("target", BetweenLineBreaks)
          .Split();
  const sl::Vocabulary from = Letters(kept, "source");
  const sl::Vocabulary to = Letters(kept, "target");
  const auto open = [&](const sl::Dataset& rows) {
    return rows.Map("source", sl::Encode(from))
        .Map("target", sl::Encode(to))
        .Map("target", sl::ShiftTargets(), {.into = {"target", "next"}})
        .Shuffle()
        .Batch(32)
        .Open()
        .value();
  };
  sl::Loader train = open(kept);
  sl::Loader test = open(held_out);

  const nn::Model model = MakeModel(train.spec(), to.size());
  nn::Trainer trainer =
      nn::Trainer::Create(model, nn::CpuDevice().value(), train,
                          {.optimizer = nn::Adam({.rate = 1e-2}), .clip = 1})
          .value();
  const nn::Progress run =
      trainer.Fit(train, {.epochs = std::stoll(argv[2]), .cosine_decay = true})
          .value();
  std::cout << "accuracy "
            << trainer.Evaluate(test).value().metrics.at("accuracy")
            << " after " << run.steps << " steps\n";

  const int32_t end = to.Find("\n").value_or(0);
  for (int i = 3; i < argc; ++i) {
    const std::vector<int32_t> source = sl::EncodeText(from, argv[i]).value();
    std::cout << argv[i] << " -> "
              << to.Decode(Translate(trainer, model.output(), source, end))
              << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
