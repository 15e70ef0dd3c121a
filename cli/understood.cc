#include "shapeline/cli/understood.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/remedies.h"

namespace shapeline::cli {
namespace {

using recipes::Quoted;
using recipes::Strings;
using recipes::Understanding;

constexpr size_t kMostClassesPrinted = 100;

Strings FileLines(const std::vector<Understanding::Files>& groups) {
  Strings lines;
  for (const auto& [what, count, examples] : groups) {
    // A folder is not repeated.
    Strings quoted;
    for (size_t i = 0; i < examples.size(); ++i) {
      const bool beside = i > 0 && recipes::FolderOf(examples[i]) ==
                                       recipes::FolderOf(examples[i - 1]);
      quoted.push_back(
          Quoted(beside ? recipes::NameOf(examples[i]) : examples[i]));
    }
    lines.push_back(absl::StrCat(
        count, " ", what, examples.empty() ? "" : ": ",
        absl::StrJoin(quoted, ", "),
        !examples.empty() && count > std::ssize(examples) ? ", ..." : ""));
  }
  if (lines.empty()) lines = {"nothing"};
  return lines;
}

Strings PartLines(const Understanding::Part& part) {
  if (part.records == 0) return {};
  Strings lines = {CountOf(part.records, "record") + ", such as"};
  for (const auto& [field, value] : part.example) {
    lines.push_back(absl::StrCat("  ", field, ": ", Quoted(value)));
  }
  return lines;
}

Strings ClassLines(const std::vector<Understanding::Class>& classes,
                   size_t most) {
  if (classes.empty()) return {};
  const size_t shown = std::min(classes.size(), most);
  size_t width = 0;
  for (size_t i = 0; i < shown; ++i)
    width = std::max(width, Quoted(classes[i].name).size());
  Strings lines = {absl::StrCat(
      classes.size(),
      ", each with its records for training and testing, and a file")};
  for (size_t i = 0; i < shown; ++i) {
    const auto& [name, train, test, example] = classes[i];
    lines.push_back(absl::StrFormat("  %-*s %6d %6d  %s",
                                    static_cast<int>(width), Quoted(name),
                                    train, test, Quoted(example)));
  }
  if (shown < classes.size()) {
    lines.push_back(absl::StrCat("  and ", classes.size() - shown,
                                 " more, which --json lists"));
  }
  return lines;
}

Json FilesJson(const std::vector<Understanding::Files>& groups) {
  Json json = Json::array();
  for (const auto& [what, count, examples] : groups) {
    json.push_back({{"what", what}, {"count", count}, {"examples", examples}});
  }
  return json;
}

Json PartJson(const Understanding::Part& part) {
  Json example = Json::object();
  for (const auto& [field, value] : part.example) example[field] = value;
  return {{"layout", part.layout},
          {"description", part.description},
          {"records", part.records},
          {"example", example}};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> UnderstoodFacts(
    const Understanding& understood, size_t most_classes) {
  std::vector<std::pair<std::string, std::string>> facts;
  const auto add = [&](std::string heading, const Strings& lines) {
    for (const std::string& line : lines)
      facts.emplace_back(std::exchange(heading, ""), Printable(line));
  };
  const auto layout = [](const Understanding::Part& part) {
    return part.layout + ": " + part.description;
  };
  add("Layout", {layout(understood.train)});
  if (layout(understood.test) != layout(understood.train))
    add("Test layout", {layout(understood.test)});
  add("Used", FileLines(understood.used));
  add("Left out", FileLines(understood.left_out));
  add("Split", {understood.split_description});
  add("Training", PartLines(understood.train));
  add("Test", PartLines(understood.test));
  add("Classes", ClassLines(understood.classes, most_classes));
  for (const std::string& warning : understood.warnings)
    add("Warning", {InCommandTerms(warning)});
  return facts;
}

void PrintUnderstood(const Understanding& understood, std::ostream& out) {
  out << "Corpus\n";
  for (const auto& [heading, line] :
       UnderstoodFacts(understood, kMostClassesPrinted)) {
    out << absl::StrFormat("  %-12s %s\n", heading, line);
  }
  out << '\n' << std::flush;
}

Json UnderstoodJson(const Understanding& understood) {
  Json classes = Json::array();
  for (const auto& [name, train, test, example] : understood.classes) {
    classes.push_back({{"name", name},
                       {"train_records", train},
                       {"test_records", test},
                       {"example", example}});
  }
  Strings warnings;
  for (const std::string& warning : understood.warnings)
    warnings.push_back(InCommandTerms(warning));
  return {{"train", PartJson(understood.train)},
          {"test", PartJson(understood.test)},
          {"used", FilesJson(understood.used)},
          {"left_out", FilesJson(understood.left_out)},
          {"split", understood.split},
          {"split_description", understood.split_description},
          {"classes", classes},
          {"warnings", warnings}};
}

}  // namespace shapeline::cli
