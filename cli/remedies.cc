#include "shapeline/cli/remedies.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "shapeline/recipes/layouts/names.h"

namespace shapeline::cli {
namespace {

std::string WithFlagsOfDecode(const std::string& message) {
  return absl::StrReplaceAll(
      message, {{"set `member` to", "set --member to"},
                {"unset `member`", "leave out --member"},
                {"unset `indices`", "leave out --indices"},
                {"declare another `dtype`", "give another --dtype"}});
}

std::string WithRemediesOfTheCommand(const std::string& message) {
  return absl::StrReplaceAll(
      message,
      {{"skip_bad (--skip-bad)", "--skip-bad"},
       {"memory_limit (--memory-limit)", "--memory-limit"},
       {"; set `strip_prefixes`, `strip_suffixes` or `drop_unmatched`",
        "; add that partner, or rename or remove this one"},
       {"; set `member` to one of",
        "; save each in a file of its own. They are"},
       {"; declare another `dtype`", "; correct it in the file"},
       {"; DecodeRaw reads raw numbers", "; save arrays with numpy.save"},
       {"; check the pairing and `scales`, or raise `slack`",
        "; replace the small image with one of that scale"},
       {"; check `columns`, or set `header` and `delimiter`",
        "; name the columns with --file-column and --label-column or "
        "--text-column"},
       {"the `key_function` gives ",
        "a file may have just one row, but there are "},
       {"the `key` column has ",
        "a file may have just one row, but there are "},
       {"give the source a key function such as KeysRelativeTo, or set `group`",
        "make the manifest's paths relative, or name a test set with --test"},
       {"so none can be held out",
        "so none can be held out; add files, or name a test set with --test"},
       {"(remove it, or use another folder, to start over)",
        "(to start over, use another --out)"},
       {": cannot resume: ", ": "},
       {"(a stage, an option or a function's version)",
        "(another flag, or other classes, characters or rates in the data)"},
       {"set allow_changed_data", "add --allow-changed-data"},
       {"use another folder", "use another --out"},
       {"needs another folder", "needs another --out"},
       {"set FitOptions::validation again",
        "add --validate, or the flags that it had"},
       {"name it in LoadWeightsOptions::skip", "name it with --init-skip"},
       {"set LoadWeightsOptions::rename, skip or allow_missing",
        "name what it lacks with --init-skip"},
       {"raise its patience", "raise --patience"},
       {"raise its limit", "raise --steps, --epochs or --minutes"},
       {"; cut it with Frame or Lanes, or use the CPU", "; use --device cpu"},
       {"; lower the learning rate, or look for unusual values in them",
        "; `shapeline scan --deep` finds files with huge values"},
       {"beyond max_magnitude, which is", "beyond"},
       {"raise it (--allow-large-values)", "add --allow-large-values"},
       {"; lower the learning rate", ""},
       {"; stride or pool less",
        "; it is too short or too narrow for its text, so correct one of them"},
       {"the same .out", "the same --out"}});
}

// The size of " at classify.cc:56" at the text's start, or 0.
size_t SourceLineAt(std::string_view text) {
  if (!text.starts_with(" at ")) return 0;
  const size_t dot = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", 4);
  if (dot == std::string_view::npos || !(text.substr(dot).starts_with(".cc:") ||
                                         text.substr(dot).starts_with(".h:")))
    return 0;
  return std::min(text.find_first_not_of("0123456789", text.find(':') + 1),
                  text.size());
}

// The size of "`limits.pixels`" at the text's start, or 0. A command has
// spaces.
size_t OptionAt(std::string_view text) {
  if (!text.starts_with('`')) return 0;
  const size_t end = text.find_first_of("` ", 1);
  return end != std::string_view::npos && text[end] == '`' ? end + 1 : 0;
}

// The size of the text in quotes at the text's start.
size_t QuotedAt(std::string_view text) {
  size_t size = 1;
  while (size < text.size() && text[size] != '"')
    size += text[size] == '\\' ? 2 : 1;
  return std::min(size + 1, text.size());
}

// Drops source lines, and a closing clause that names an option. `clause` is
// where the last one began. Returns whether the line goes on.
bool AppendWithoutOptions(std::string_view words, std::string& line,
                          size_t& clause) {
  while (!words.empty()) {
    if (const size_t size = SourceLineAt(words); size > 0) {
      words.remove_prefix(size);
    } else if (const size_t option = OptionAt(words); option > 0) {
      if (clause != std::string::npos) {
        line.resize(clause);
        return false;
      }
      line += words.substr(1, option - 2);
      words.remove_prefix(option);
    } else {
      if (words.starts_with("; ") || words.starts_with(", or "))
        clause = line.size();
      line += words.front();
      words.remove_prefix(1);
    }
  }
  return true;
}

// What stands in quotes is a user's text, and stays. So does a flag to choose.
std::string LineInCommandTerms(std::string_view rest, bool decoding) {
  const size_t indent = rest.find_first_not_of(' ');
  if (indent != std::string_view::npos && rest.substr(indent).starts_with("--"))
    return std::string(rest);
  std::string line;
  size_t clause = std::string::npos;
  while (!rest.empty()) {
    const std::string words(rest.substr(0, rest.find('"')));
    if (!AppendWithoutOptions(WithRemediesOfTheCommand(
                                  decoding ? WithFlagsOfDecode(words) : words),
                              line, clause))
      break;
    rest.remove_prefix(words.size());
    const size_t quoted = QuotedAt(rest);
    line += rest.substr(0, quoted);
    rest.remove_prefix(quoted);
  }
  return line;
}

}  // namespace

absl::Status WithoutAdviceToSkip(const absl::Status& error) {
  std::vector<std::string> kept;
  for (const absl::string_view line : absl::StrSplit(error.message(), '\n')) {
    if (!absl::StartsWith(line, "Fix ") || !absl::StrContains(line, "skip_bad"))
      kept.emplace_back(line);
  }
  return {error.code(), absl::StrJoin(kept, "\n")};
}

std::string InCommandTerms(std::string_view message, bool decoding) {
  std::vector<std::string> lines = absl::StrSplit(std::string(message), '\n');
  for (std::string& line : lines) line = LineInCommandTerms(line, decoding);
  return recipes::WithoutSecretsInUrls(absl::StrJoin(lines, "\n"));
}

}  // namespace shapeline::cli
