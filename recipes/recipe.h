// A recipe is a whole job, from a folder to a model, written on the public API.
// docs/recipes.md describes each one's data.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/recipes/layouts/understanding.h"
#include "shapeline/train/trainer.h"

namespace shapeline::recipes {

// Audio beyond this, where full scale is 1, is taken for a mistake.
inline constexpr double kMaxAmplitude = 100;

// What prediction needs beside the spec. It is saved with the weights.
struct Settings {
  // The user's choices.
  int64_t scale = 3;
  int64_t groups = 1;
  // What a recipe found in its data.
  int64_t rate = 0;
  int64_t frames_per_character = 0;
};

struct DataOptions {
  std::string data = {};
  // Empty for the corpus's own test set, or else a stable tenth of `data`.
  std::string test = {};
  // For whatever a recipe reads first, such as its labels.
  LoaderOptions loader = {};
  // A scale of 0 is found in the data.
  Settings settings = {.scale = 0};
  CorpusOptions corpus = {};
  // For transcripts: the path of a SentencePiece model, or empty for
  // characters; and whether to drop case and punctuation.
  std::string tokenizer = {};
  bool normalize_text = false;
  // More held-out data, for Understanding::validation. Training, and what is
  // fitted to it, stay as they are without it.
  std::string validation = {};
  // If it is set, it is the corpus, and nothing is listed.
  std::shared_ptr<const Corpus> understood = {};
};

// All are batched, and fit the same model.
struct Data {
  Dataset train;
  Dataset test;
  Settings settings = {};
  // Variants of the test set. Each one's name prefixes its metrics.
  std::map<std::string, Dataset> controls = {};
  Understanding understanding = {};
};

struct Trained {
  const Spec& spec;  // That the model was made from.
  const Settings& settings;
  const nn::Model& model;
  nn::Trainer& trainer;
};

// One thing to predict.
struct Request {
  // As many paths or texts as the recipe takes at once.
  std::vector<std::string> inputs = {};
  // The file to write, if the result is one.
  std::string output = {};
  // For recipes that generate: how many steps, or 0 for their own choice.
  int64_t length = 0;
  double temperature = 0.8;
  uint64_t seed = 0;
};

using Metrics = std::map<std::string, double>;

struct Recipe {
  std::string name;
  std::string summary;
  // Which of the command's options for single recipes it reads.
  std::vector<std::string> options = {};
  // The values of --layout, where it has several.
  std::vector<std::string> layouts = {};

  absl::StatusOr<Data> (*make_data)(const DataOptions& options);
  nn::Model (*make_model)(const Spec& spec, const Settings& settings);
  // Adds to the loss's own metrics. It may be null.
  absl::Status (*score)(const Trained& trained, BatchSource& test,
                        Metrics& metrics) = nullptr;

  // Gives a text, or writes a file with this extension and gives nothing.
  absl::StatusOr<std::string> (*predict)(const Trained& trained,
                                         const Request& request);
  std::string output_extension = {};
  // Whether its inputs are texts, and not paths.
  bool takes_text = false;
  // Names the inputs of one prediction. It is null if there is just one.
  std::vector<std::string> (*input_names)(const Spec& spec) = nullptr;

  nn::TrainerOptions trainer;
  // With no limit given, training takes the longer of these two.
  int64_t default_epochs;
  int64_t default_steps;
};

Recipe Classify();
Recipe Tagger();
Recipe Enhance();
Recipe Autoencode();
Recipe Upscale();
Recipe Ocr();
Recipe CharLm();
Recipe Tts();
Recipe Transcribe();

inline std::vector<Recipe> AllRecipes() {
  return {Classify(), Tagger(), Enhance(), Autoencode(), Upscale(),
          Ocr(),      CharLm(), Tts(),     Transcribe()};
}

}  // namespace shapeline::recipes
