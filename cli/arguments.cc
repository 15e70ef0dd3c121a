#include "shapeline/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shapeline/cli/argument_checks.h"
#include "shapeline/cli/choose_device.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/usage_error.h"
#include "shapeline/recipes/layouts/labels.h"
#include "shapeline/recipes/metrics.h"

namespace shapeline::cli {
namespace {

constexpr char kForSomeRecipes[] = "Options of some recipes";
constexpr char kAllowLargeHelp[] = "Accept finite values of any magnitude";

std::string CheckDevice(const std::string& name) {
  if (name == "auto" || name == "cpu" || name == "cuda" || CudaIndexOf(name))
    return "";
  return ExpectedButFound("auto, cpu or cuda:N", name);
}

void AddStorageOptions(CLI::App& command, StorageOptions& storage) {
  // All the loaders of one command see one listing, and a URL's secrets.
  storage.listing_cache = ListingCache();
  CLI::Option* const cache =
      command
          .add_option(
              "--disk-cache", storage.disk_cache,
              "Keep downloads in this folder, for later epochs and runs")
          ->type_name("DIR")
          ->check(CheckIsLocal);
  command
      .add_option("--disk-cache-size", storage.disk_cache_bytes,
                  "The disk cache's size limit; by default 64GiB")
      ->transform(SizeInBytes())
      ->needs(cache);
}

// `flag` is --minimize or --maximize. The wrong one would keep the worst model.
CLI::Validator MetricFor(const std::string& flag) {
  const auto check = [=](const std::string& metric) -> std::string {
    const std::optional<bool> higher = recipes::HigherIsBetter(metric);
    if (!higher || *higher == (flag == "--maximize")) return "";
    return absl::StrCat(*higher ? "a higher " : "a lower ", metric,
                        " is better; use ",
                        *higher ? "--maximize " : "--minimize ", metric);
  };
  return {check, ""};
}

// A subcommand that works on a recipe.
CLI::App& AddCommand(CLI::App& app, const std::string& name,
                     const std::string& description, Flags& flags) {
  CLI::App& command = *app.add_subcommand(name, description);
  std::vector<std::string> names;
  std::string footer = "Recipes:";
  for (const recipes::Recipe& recipe : recipes::AllRecipes()) {
    names.push_back(recipe.name);
    footer += "\n  " + recipe.name + ": " + recipe.summary;
    for (const std::string& option : recipe.options)
      footer += " [" + option + "]";
    if (!recipe.layouts.empty())
      footer += " [--layout " + absl::StrJoin(recipe.layouts, "|") + "]";
  }
  command.footer(footer);

  LoaderOptions& loader = flags.data.loader;
  command.add_option("recipe", flags.recipe, "The task; see below")
      ->required()
      ->check(OneOf(names));
  command
      .add_option(
          "--seed", loader.seed,
          "For the initial weights, shuffling and all other random choices")
      ->check(Count());
  command
      .add_option("--threads", loader.threads,
                  "The number of threads; by default one for each CPU")
      ->check(CountBetween(1, 1024));
  command.add_option("--device", flags.device, "auto, cpu or cuda:N")
      ->check(CheckDevice);
  command.add_flag(
      "--tf32", flags.tf32,
      "On a GPU, trade precision in matrix multiplications for speed");
  command.add_flag("--allow-large-values", flags.allow_large, kAllowLargeHelp);
  command.add_flag("--json", flags.json, "End the output with a JSON object");
  return command;
}

void AddCorpusOptions(CLI::App& command, recipes::CorpusOptions& corpus) {
  command
      .add_option("--split", corpus.split,
                  "corpus: use the corpus's own test set; tenth: hold out a "
                  "tenth of all files")
      ->check(OneOf({"corpus", "tenth"}));
  const auto add = [&](const char* name, std::string& value, const char* type,
                       const char* help) {
    return command.add_option(name, value, help)
        ->type_name(type)
        ->group(kForSomeRecipes);
  };
  add("--layout", corpus.layout, "NAME",
      "How to read a corpus that fits several layouts");
  CLI::Option* const pattern =
      add("--label-pattern", corpus.label_pattern, "REGEX",
          "Its one group matches the label in a file's name, or in its path if "
          "it has a /")
          ->check([](const std::string& text) {
            return std::string(recipes::CheckLabelPattern(text).message());
          });
  for (CLI::Option* option :
       {add("--manifest", corpus.manifest, "FILE",
            "The CSV or JSON file with the labels or texts for training"),
        add("--file-column", corpus.file_column, "NAME",
            "The manifest's column of files; without a header, a number from "
            "1"),
        add("--label-column", corpus.label_column, "NAME",
            "The manifest's column of labels"),
        add("--text-column", corpus.label_column, "NAME",
            "The manifest's column of texts")}) {
    option->excludes(pattern);
  }
}

void AddJobOptions(CLI::App& command, Flags& flags) {
  command
      .add_option("--data", flags.data.data,
                  "The corpus: a folder, archive, file, glob or manifest, "
                  "local or at a URL")
      ->type_name("DIR")
      ->required();
  command
      .add_option("--test", flags.data.test,
                  "The test data; by default the corpus's own, or a tenth of "
                  "it, chosen by name")
      ->type_name("DIR");
  AddCorpusOptions(command, flags.data.corpus);
  AddStorageOptions(command, flags.data.loader.storage);
  command
      .add_option("--skip-bad", flags.data.loader.skip_bad,
                  "Skip up to this many bad records")
      ->check(Count());
  command
      .add_option("--memory-limit", flags.memory_limit,
                  "Memory for the model and one step, such as 4GiB; larger "
                  "batches run in micro-batches")
      ->transform(SizeInBytes());
  recipes::Settings& settings = flags.data.settings;
  command
      .add_option(
          "--scale", settings.scale,
          "How many times to enlarge; by default that of the pairs, or 3")
      ->check(CountBetween(2, 8))
      ->group(kForSomeRecipes);
  command
      .add_option("--groups", settings.groups,
                  "The number of groups in a group LSTM")
      ->check(OneOf({"1", "2", "4", "8", "16"}))
      ->group(kForSomeRecipes);
  command
      .add_option("--tokenizer", flags.data.tokenizer,
                  "A SentencePiece model; by default texts are characters")
      ->type_name("FILE")
      ->group(kForSomeRecipes);
  command
      .add_flag("--normalize-text", flags.data.normalize_text,
                "Lowercase transcripts, and remove their punctuation")
      ->group(kForSomeRecipes);
}

void AddPredictionOptions(CLI::App& command, Flags& flags) {
  recipes::Request& request = flags.request;
  command.add_option("input", request.inputs, "Files, or texts")->required();
  command.add_option("--from", flags.from, "The --out of a training run")
      ->type_name("DIR")
      ->check(CheckIsLocal)
      ->required();
  command
      .add_option("--out", flags.out,
                  "The folder for output files; by default the current one")
      ->type_name("DIR")
      ->check(CheckIsLocal);
  command
      .add_option("--length", request.length,
                  "Characters or frames to generate")
      ->check(PositiveCount())
      ->group(kForSomeRecipes);
  command
      .add_option("--temperature", request.temperature,
                  "The sampling temperature; 0 gives the most likely text")
      ->capture_default_str()
      ->check(NotNegative())
      ->group(kForSomeRecipes);
}

// An option that the recipe would not read is a mistake.
void RefuseUnreadOptions(const CLI::App& command, const Flags& flags) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() == kForSomeRecipes && option->count() > 0 &&
        option->get_name() != "--layout" &&
        std::ranges::count(RecipeOf(flags).options, option->get_name()) == 0) {
      throw CLI::ValidationError(option->get_name(),
                                 flags.recipe + " has no such option");
    }
  }
}

void RefuseOtherLayouts(const Flags& flags) {
  const recipes::CorpusOptions& corpus = flags.data.corpus;
  if (corpus.layout.empty()) return;
  const std::vector<std::string> layouts = RecipeOf(flags).layouts;
  if (std::ranges::count(layouts, corpus.layout) == 0) {
    throw CLI::ValidationError(
        "--layout",
        flags.recipe + (layouts.empty() ? " has no such option"
                                        : " has the layouts " +
                                              absl::StrJoin(layouts, ", ")));
  }
  const bool columns =
      !(corpus.manifest + corpus.file_column + corpus.label_column).empty();
  if ((columns && corpus.layout != "manifest") ||
      (!corpus.label_pattern.empty() && corpus.layout != "names")) {
    throw CLI::ValidationError(
        "--layout",
        columns ? "a manifest and its columns are for the layout manifest"
                : "--label-pattern is for the layout names");
  }
}

void AddValidationOptions(CLI::App& command, Flags& flags) {
  command.add_flag("--validate", flags.validate,
                   "Validate after each epoch, and keep the best model");
  CLI::Option* const minimize =
      command
          .add_option("--minimize", flags.minimize,
                      "Keep the model with the lowest value of this metric; by "
                      "default loss")
          ->type_name("METRIC")
          ->check(MetricFor("--minimize"));
  for (CLI::Option* option :
       {minimize,
        command
            .add_option("--maximize", flags.maximize,
                        "Keep the model with the highest value of this metric")
            ->type_name("METRIC")
            ->check(MetricFor("--maximize"))
            ->excludes(minimize),
        command
            .add_option("--validation", flags.data.validation,
                        "The validation data; by default the test data")
            ->type_name("DIR"),
        command
            .add_option("--validate-every", flags.validate_every,
                        "Steps between validations")
            ->check(PositiveCount()),
        command
            .add_option("--patience", flags.patience,
                        "Stop after this many validations with no improvement")
            ->check(PositiveCount())}) {
    option->each([&flags](const std::string&) { flags.validate = true; });
  }
}

void AddTrainingOptions(CLI::App& command, Flags& flags) {
  command.add_option("--steps", flags.steps, "Stop after this many steps")
      ->check(PositiveCount());
  command.add_option("--epochs", flags.epochs, "Stop after this many epochs")
      ->check(PositiveCount());
  command
      .add_option("--minutes", flags.minutes, "Stop after this many minutes")
      ->check(AboveZero());
  CLI::Option* const out =
      command
          .add_option("--out", flags.out,
                      "Save the model, a checkpoint and a report here; the "
                      "same command resumes")
          ->type_name("DIR")
          ->check(CheckIsLocal);
  command
      .add_option("--save-every", flags.save_every, "Steps between checkpoints")
      ->check(PositiveCount())
      ->needs(out);
  command
      .add_flag("--allow-changed-data", flags.allow_changed_data,
                "Resume although files were added, removed or changed")
      ->needs(out);
  AddValidationOptions(command, flags);
  CLI::Option* const init_from =
      command
          .add_option("--init-from", flags.init_from,
                      "Start from the weights of a run or a safetensors file")
          ->type_name("PATH")
          ->check(CheckIsLocal);
  command
      .add_option("--init-skip", flags.init_skip,
                  "Do not load the weights whose names start with this")
      ->type_name("PREFIX")
      ->allow_extra_args(false)
      ->needs(init_from);
  command.add_flag("--single-process", flags.single_process,
                   "Train alone, although a launcher started several tasks");
}

void AddScan(CLI::App& app, ScanFlags& flags, bool& json) {
  CLI::App& command = *app.add_subcommand(
      "scan", "List the kinds, lengths and rates of files, and every bad one");
  command
      .add_option("path", flags.paths,
                  "Files, folders, archives or globs, local or at URLs")
      ->required();
  AddStorageOptions(command, flags.storage);
  command.add_flag("--deep", flags.deep, "Also decode every file");
  command
      .add_option("--threads", flags.threads,
                  "The number of threads; by default one for each CPU")
      ->check(CountBetween(1, 1024));
  command.add_flag("--allow-large-values", flags.allow_large, kAllowLargeHelp);
  command.add_flag("--json", json, "End the output with a JSON object");
}

void AddDecode(CLI::App& app, DecodeFlags& flags, bool& json) {
  CLI::App& command = *app.add_subcommand(
      "decode", "Save what a pipeline would get from one file");
  command.add_option("file", flags.file, "Audio, an image or an array")
      ->required();
  command.add_option("out", flags.out, "The .npy file to write")->required();
  command.add_option("--rate", flags.rate, "Resample audio to this rate")
      ->check(PositiveCount());
  command
      .add_option("--start", flags.start, "Where a segment starts, in seconds")
      ->check(NotNegative());
  command
      .add_option("--duration", flags.duration,
                  "A segment's duration, in seconds")
      ->check(AboveZero());
  command
      .add_option(
          "--channels", flags.channels,
          "1 to mix audio, or 1 to 4 for an image; by default the file's")
      ->check(PositiveCount());
  command
      .add_option("--alpha", flags.alpha,
                  "With 1 or 3 channels: drop the alpha channel, or composite "
                  "over white or black")
      ->check(OneOf({"drop", "white", "black"}));
  command.add_option("--crop", flags.crop, "Crop the centre of an image")
      ->type_name("HEIGHT WIDTH")
      ->expected(2)
      ->allow_extra_args(false)
      ->check(PositiveCount());
  command.add_flag("--indices", flags.indices,
                   "Give a mask's palette indices, not its colours");
  command.add_option("--member", flags.member, "Which array of an .npz file");
  std::vector<std::string> types;
  for (const auto& [name, dtype] : NpyTypes()) types.push_back(name);
  command
      .add_option_function<std::string>(
          "--dtype",
          [&flags](const std::string& name) {
            flags.dtype = NpyTypes().at(name);
          },
          "The type to give an array; by default f32")
      ->check(OneOf(types));
  command.add_flag("--json", json, "End the output with a JSON object");
}

void AddIndex(CLI::App& app, IndexFlags& flags, bool& json) {
  CLI::App& command = *app.add_subcommand(
      "index",
      "Write a sidecar for each archive, so that it opens in a few requests");
  command
      .add_option("shards", flags.shards,
                  "Tar or zip files, folders, patterns or URLs")
      ->required();
  command
      .add_option("--out", flags.options.out,
                  "The folder for the sidecars; by default each goes beside "
                  "its archive")
      ->type_name("DIR");
  command
      .add_option("--text-bytes", flags.options.text_bytes,
                  "Copy texts of up to this size into the sidecars")
      ->check(CountBetween(0, 1000));
  command
      .add_option("--threads", flags.options.threads,
                  "The number of threads; by default one for each CPU")
      ->check(CountBetween(1, 1024));
  command.add_flag("--json", json, "End the output with a JSON object");
}

void AddDoctor(CLI::App& app, Flags& flags) {
  CLI::App& command = *app.add_subcommand(
      "doctor", "Say whether the GPU can be used, and if not, why");
  command.add_option("--device", flags.device, "cuda:N; by default cuda:0")
      ->check([](const std::string& name) {
        return CudaIndexOf(name) ? "" : ExpectedButFound("cuda:N", name);
      });
  command.add_flag("--json", flags.json, "End the output with a JSON object");
}

// CLI11 takes "[a,b]" for a list, but to us it is a prompt or a glob. So such
// an argument is parsed with a NUL after it, which no other can hold.
void ParseLiterally(CLI::App& app, int argc, char** argv) {
  std::vector<std::string> reversed;
  for (int i = argc - 1; i > 0; --i) {
    std::string& word = reversed.emplace_back(argv[i]);
    if (word.starts_with('[')) word += '\0';
  }
  for (CLI::App* command : app.get_subcommands({})) {
    for (CLI::Option* option : command->get_options()) {
      option->transform([](const std::string& word) {
        return word.substr(0, word.find('\0'));
      });
    }
  }
  app.parse(reversed);
}

}  // namespace

std::optional<int> ParseArguments(int argc, char** argv, Arguments& arguments) {
  CLI::App app("Turns folders of data into trained models.", "shapeline");
  app.set_version_flag("--version", "shapeline " SHAPELINE_VERSION);
  app.require_subcommand(1);
  Flags& flags = arguments.flags;
  CLI::App& train =
      AddCommand(app, "train", "Train a recipe, then evaluate it", flags);
  AddJobOptions(train, flags);
  AddTrainingOptions(train, flags);
  CLI::App& predict = AddCommand(app, "predict", "Run a trained model", flags);
  AddPredictionOptions(predict, flags);
  CLI::App& explain = AddCommand(
      app, "explain",
      "Show a recipe's stages, layers and plan, without training", flags);
  AddJobOptions(explain, flags);
  explain
      .add_option("--html", flags.html,
                  "Also write a page with a sample batch and stage times")
      ->type_name("FILE")
      ->check(CheckIsLocal);
  AddScan(app, arguments.scan, flags.json);
  AddDecode(app, arguments.decode, flags.json);
  AddIndex(app, arguments.index, flags.json);
  AddDoctor(app, flags);
  try {
    ParseLiterally(app, argc, argv);
    RefuseUnreadOptions(*app.get_subcommands().front(), flags);
    RefuseOtherLayouts(flags);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    // It may quote an argument.
    std::cerr << "shapeline: "
              << Printable(
                     recipes::WithoutSecretsInUrls(UsageError(app, error)),
                     "\n")
              << '\n';
    return kBadUsage;
  }
  arguments.subcommand = app.get_subcommands().front()->get_name();
  return std::nullopt;
}

}  // namespace shapeline::cli
