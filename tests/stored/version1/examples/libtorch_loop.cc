// Usage: libtorch_loop FOLDER
// A LibTorch model, fed by a Loader with no copy. FOLDER holds one folder of
// recordings for each class. StatusOr::value() throws its error.
#include <ATen/DLConvertor.h>
#include <shapeline/shapeline.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include <filesystem>
#include <iostream>

namespace sl = shapeline;

at::Tensor ToTorch(absl::StatusOr<sl::DlpackPtr> exported) {
  return at::fromDLPack(exported.value().release());
}

void Run(const std::string& folder) {
  const auto folder_of = [](std::string_view path) {
    return std::filesystem::path(path).parent_path().filename().string();
  };
  const sl::Dataset clips =
      sl::ListFiles(folder, {.field = "mel", .endings = {"wav"}})
          .Map("mel", folder_of, {.into = "label"});
  const sl::Vocabulary classes = sl::FitVocabulary(clips, "label").value();
  sl::Loader loader =
      clips.Map("label", sl::Encode(classes))
          .Map("mel", sl::DecodeAudio({.rate = 16000, .resample = true}))
          .Map("mel", sl::LogMel({.bins = 40}))
          .Map("mel", sl::Normalize())
          .Shuffle()
          .Batch(16)
          .Open()
          .value();

  torch::manual_seed(0);
  torch::nn::Conv1d conv(torch::nn::Conv1dOptions(40, 32, 5).padding(2));
  torch::nn::Linear linear(32, classes.size());
  torch::optim::Adam adam(
      {conv->weight, conv->bias, linear->weight, linear->bias},
      torch::optim::AdamOptions(0.01));

  for (int epoch = 0; epoch < 5; ++epoch) {
    double total = 0;
    for (const absl::StatusOr<sl::Batch>& loaded : loader.NextEpoch()) {
      const sl::Batch& batch = loaded.value();
      const at::Tensor mel = ToTorch(sl::ToDlpack(batch, "mel"));
      const at::Tensor labels = ToTorch(sl::ToDlpack(batch, "label"));
      const at::Tensor lengths =
          ToTorch(sl::LengthsToDlpack(batch, "mel")).unsqueeze(1);
      const at::Tensor real = ToTorch(sl::WeightsToDlpack(batch)) > 0;

      // A mean over each row's true frames, and a loss over the real rows.
      const at::Tensor inside = at::arange(mel.size(1)) < lengths;
      const at::Tensor frames = conv(mel.transpose(1, 2)).relu();
      const at::Tensor logits =
          linear((frames * inside.unsqueeze(1)).sum(2) / lengths);
      const at::Tensor loss = at::cross_entropy_loss(
          logits.index({real}), labels.index({real}).to(at::kLong));
      adam.zero_grad();
      loss.backward();
      adam.step();
      total += loss.item<double>();
    }
    std::cout << "loss " << total / static_cast<double>(loader.steps()) << '\n';
  }
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("Usage: libtorch_loop FOLDER");
  Run(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
