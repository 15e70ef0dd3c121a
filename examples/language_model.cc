// Usage: language_model TOKENIZER_MODEL CACHE_FOLDER JSONL...
// The batches for fine-tuning a causal language model. Each JSONL file is a
// source, and each of its lines has a `prompt` and an `answer`.
// StatusOr::value() throws its error.
#include <shapeline/shapeline.h>

#include <iostream>

namespace sl = shapeline;

sl::Dataset Batches(const sl::TokenizerPtr& tokenizer, const std::string& cache,
                    const std::vector<std::string>& files) {
  const sl::SpecialIds special = tokenizer->special_ids();
  const sl::OpPtr tokenize = sl::Tokenize(
      tokenizer,
      {.start = {special.start}, .end = {special.end}, .labels = true});
  std::vector<sl::Dataset> sources;
  sources.reserve(files.size());
  for (const std::string& file : files) {
    sources.push_back(
        sl::ReadManifest(file, {.columns = {{"prompt"}, {"answer"}}})
            .Map({"prompt", "answer"}, tokenize,
                 {.into = {"input_ids", "labels"}})
            .Select({"input_ids", "labels"})
            .Cache({.folder = cache})  // Later runs and other ranks read it.
            .Shuffle());
  }
  // The temperature gives small sources more than their share.
  return sl::Mix(sources, {.temperature = 2})
      .PackForTransformers({.length = 512,
                            .rows = 8,
                            .overlong = sl::Overlong::kCut,
                            .pad_values = {{"input_ids", special.end}},
                            .constant_steps = true});
}

int main(int argc, char** argv) try {
  if (argc < 4) {
    throw std::invalid_argument(
        "Usage: language_model TOKENIZER_MODEL CACHE_FOLDER JSONL...");
  }
  const sl::Dataset data = Batches(sl::LoadSentencePiece(argv[1]).value(),
                                   argv[2], {argv + 3, argv + argc});
  sl::Loader loader =
      data.Open(sl::WithRankFromEnvironment({}).value()).value();
  std::cout << loader.spec() << '\n';
  int64_t tokens = 0;
  for (const absl::StatusOr<sl::Batch>& batch : loader.NextEpoch()) {
    tokens +=
        batch.value().step_tokens("input_ids");  // A training step goes here.
  }
  std::cout << "tokens " << tokens << '\n'
            << loader.report().ToString() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
