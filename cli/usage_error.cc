#include "shapeline/cli/usage_error.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shapeline/recipes/layouts/names.h"
#include "shapeline/train/error_rates.h"

namespace shapeline::cli {
namespace {

// Empty unless one of the names is a likely correction.
std::string DidYouMean(const std::string& typed,
                       const std::vector<std::string>& names) {
  // Shorter words are all alike.
  constexpr size_t kLongEnough = 5;
  std::string closest;
  int64_t fewest = 0;
  for (const std::string& name : names) {
    const int64_t edits = nn::CountCharacterErrors(name, typed).edits;
    const size_t shorter = std::min(name.size(), typed.size());
    const bool likely =
        edits <= 1 ||
        (shorter >= kLongEnough &&
         (edits == 2 || name.starts_with(typed) || typed.starts_with(name)));
    if (likely && (closest.empty() || edits < fewest)) {
      closest = name;
      fewest = edits;
    }
  }
  return closest.empty() ? "" : "; did you mean " + closest + "?";
}

// The arguments that the parser had no use for, in their order.
std::vector<std::string> UnusedArguments(const CLI::App& app) {
  std::vector<std::string> words = app.remaining(/*recurse=*/true);
  std::erase(words, "--");
  for (std::string& word : words) std::erase(word, '\0');
  return words;
}

std::string NoSubcommand(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({}))
    names.push_back(command->get_name());
  const std::vector<std::string> unused = UnusedArguments(app);
  std::string expected =
      "expected a subcommand (" + absl::StrJoin(names, ", ") + ")";
  if (unused.empty()) return expected;
  return absl::StrCat(expected, ", but found ", recipes::Quoted(unused.front()),
                      DidYouMean(unused.front(), names));
}

std::string UnknownOption(const CLI::App& command, const std::string& word) {
  const std::string typed = word.substr(0, word.find('='));
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional()) names.push_back(option->get_name());
  }
  if (std::ranges::count(names, typed) > 0)
    return absl::StrCat(typed, " must come after ", command.get_name());
  return absl::StrCat(command.get_name(), " has no option ", typed,
                      DidYouMean(typed, names));
}

// CLI11's message starts with the option's name and a colon.
std::string WrongNumberOfValues(const CLI::App& command,
                                const std::string& message) {
  const std::string name = message.substr(0, message.find(':'));
  const CLI::Option* const option = command.get_option_no_throw(name);
  if (option == nullptr) return message;
  if (absl::StrContains(message, "At Most"))
    return name + " is given more than once";
  const int values = option->get_items_expected_min();
  return values > 1 ? absl::StrCat(name, " needs ", values, " values")
                    : name + " needs a value";
}

std::string CauseOfUsageError(const CLI::App& app, const CLI::App& command,
                              const CLI::ParseError& error) {
  const std::vector<std::string> unused = UnusedArguments(app);
  // It comes first, since its value may have been taken for something else.
  for (const std::string& word : unused) {
    if (word.size() > 1 && word.starts_with('-'))
      return UnknownOption(command, word);
  }
  if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr)
    return WrongNumberOfValues(command, error.what());
  if (dynamic_cast<const CLI::ExtrasError*>(&error) == nullptr ||
      unused.empty())
    return error.what();
  return absl::StrCat("unexpected argument ", recipes::Quoted(unused.front()),
                      "; put a glob, or a path with spaces, in quotes");
}

}  // namespace

std::string UsageError(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<CLI::App*> given = app.get_subcommands();
  if (given.empty())
    return NoSubcommand(app) + "\nRun `shapeline --help` for more information.";
  return absl::StrCat(CauseOfUsageError(app, *given.front(), error),
                      "\nRun `shapeline ", given.front()->get_name(),
                      " --help` for its options.");
}

}  // namespace shapeline::cli
