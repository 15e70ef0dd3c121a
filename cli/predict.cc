#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "shapeline/cli/choose_device.h"
#include "shapeline/cli/commands.h"
#include "shapeline/cli/inspect_file.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/remedies.h"
#include "shapeline/cli/run_metadata.h"
#include "shapeline/storage/byte_source.h"
#include "shapeline/train/saved_model.h"

namespace shapeline::cli {
namespace {

namespace fs = std::filesystem;

// Deals out the inputs, and names a file for each result that needs one.
absl::StatusOr<std::vector<recipes::Request>> MakeRequests(
    const Flags& flags, const recipes::Recipe& recipe, const Spec& spec) {
  const std::vector<std::string>& inputs = flags.request.inputs;
  const std::vector<std::string> names = recipe.input_names != nullptr
                                             ? recipe.input_names(spec)
                                             : std::vector<std::string>(1);
  if (inputs.size() % names.size() != 0) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "this model takes its files %d at a time, in the order %s",
        names.size(), absl::StrJoin(names, ", ")));
  }
  std::vector<recipes::Request> requests;
  std::set<fs::path> taken;
  for (const std::string& input : inputs) {
    if (!recipe.takes_text)
      taken.insert(fs::weakly_canonical(WithoutSecrets(input)));
  }
  for (auto first = inputs.begin(); first != inputs.end();
       first += std::ssize(names)) {
    recipes::Request& request = requests.emplace_back(flags.request);
    request.inputs.assign(first, first + std::ssize(names));
    request.seed = flags.data.loader.seed;
    if (recipe.output_extension.empty()) continue;
    const std::string stem =
        recipe.takes_text ? std::to_string(requests.size())
                          : fs::path(WithoutSecrets(*first)).stem().string();
    request.output = fs::path(flags.out) /
                     (stem + '.' + recipe.name + '.' + recipe.output_extension);
    if (taken.insert(fs::weakly_canonical(request.output)).second) continue;
    return absl::AlreadyExistsError(absl::StrFormat(
        "the result for \"%s\" would overwrite \"%s\", which is an input or "
        "another's result; predict it with another --out",
        *first, request.output));
  }
  return requests;
}

// The trainer checks what the model reads, but features such as a log-mel
// spectrogram hide the magnitude of their audio.
absl::Status CheckRecordings(const Flags& flags,
                             const recipes::Request& request) {
  for (const std::string& path : request.inputs) {
    if (KindOf(path) != FileKind::kAudio) continue;
    const absl::StatusOr<FileFacts> facts =
        InspectFile(path, {.deep = true, .allow_large = flags.allow_large});
    if (!facts.ok()) return facts.status();
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> Answer(const Flags& flags, const recipes::Recipe& recipe,
                            const recipes::Trained& trained) {
  const auto requests = MakeRequests(flags, recipe, trained.spec);
  if (!requests.ok()) return requests.status();
  if (!recipe.output_extension.empty() && !flags.out.empty()) {
    fs::create_directories(flags.out);
  }
  Json predictions = Json::array();
  for (const recipes::Request& request : *requests) {
    if (!recipe.takes_text) {
      if (absl::Status valid = CheckRecordings(flags, request); !valid.ok())
        return valid;
    }
    const absl::StatusOr<std::string> text = recipe.predict(trained, request);
    if (!text.ok()) return WithoutAdviceToSkip(text.status());
    const bool wrote = !request.output.empty();
    const std::string& result = wrote ? request.output : *text;
    std::vector<std::string> inputs = request.inputs;
    for (std::string& input : inputs) {
      if (!recipe.takes_text) input = WithoutSecrets(input);
    }
    if (requests->size() > 1 && !recipe.takes_text) {
      std::cout << Printable(inputs[0]) << '\t';
    }
    const bool running_text = recipe.takes_text && !wrote;
    std::cout << Printable(result, running_text ? "\n\t" : "") << '\n'
              << std::flush;
    predictions.push_back(
        {{"inputs", inputs}, {wrote ? "file" : "text", result}});
  }
  return Json{{"predictions", predictions}};
}

}  // namespace

absl::StatusOr<Json> Predict(const Flags& flags) {
  const recipes::Recipe recipe = RecipeOf(flags);
  const absl::StatusOr<nn::SavedModel> saved = nn::ReadSavedModel(flags.from);
  if (!saved.ok()) return saved.status();
  for (const std::string& warning : saved->warnings)
    std::cerr << "warning: " << Printable(warning) << '\n';
  const absl::StatusOr<recipes::Settings> settings =
      SettingsFrom(saved->metadata, recipe);
  if (!settings.ok()) {
    return absl::Status(settings.status().code(),
                        absl::StrFormat("cannot use \"%s\": %s", flags.from,
                                        settings.status().message()));
  }
  const absl::StatusOr<nn::Device> device = ChooseDevice(flags);
  if (!device.ok()) return device.status();
  const nn::Model model = recipe.make_model(saved->spec, *settings);
  absl::StatusOr<nn::Trainer> trainer = nn::Trainer::Create(
      model, *device, {.max_magnitude = recipe.trainer.max_magnitude});
  if (!trainer.ok()) return trainer.status();
  if (absl::Status set = trainer->SetWeights(saved->weights); !set.ok()) {
    return set;
  }
  return Answer(flags, recipe, {saved->spec, *settings, model, *trainer});
}

}  // namespace shapeline::cli
