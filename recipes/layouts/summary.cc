#include "shapeline/recipes/layouts/summary.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "shapeline/recipes/layouts/strings.h"

namespace shapeline::recipes {

void UnifySpellings(Reading& train, Reading* test) {
  // A class that is spelled one way keeps that, as its models have it so.
  std::map<std::string, std::string> spellings;
  for (const auto& [path, label] : train.labels) {
    const auto [known, fresh] = spellings.try_emplace(Nfc(label), label);
    if (known->second != label) known->second = known->first;
  }
  const auto respell = [spellings](std::string_view label) {
    const auto found = spellings.find(Nfc(std::string(label)));
    return found == spellings.end() ? std::string(label) : found->second;
  };
  for (Reading* reading : {&train, test}) {
    if (reading == nullptr) continue;
    bool changed = false;
    for (auto& [path, label] : reading->labels) {
      const std::string before = std::exchange(label, respell(label));
      changed |= before != label;
    }
    if (!changed) continue;
    reading->branches = {
        reading->Records().Map("label", respell, {.name = "OneUnicodeForm"})};
  }
}

absl::Status CheckTwoClasses(const Reading& train, const std::string& data) {
  const auto& [path, first] = *train.labels.begin();
  for (const auto& [other, label] : train.labels) {
    if (label != first) return absl::OkStatus();
  }
  const std::string remedy =
      train.layout == "manifest"
          ? "; fill in the other labels, or give another --label-column"
          : "; use one folder for each class, or give a --label-pattern that "
            "finds the label in a name such as " +
                Quoted(NameOf(path));
  return absl::DataLossError(absl::StrCat(
      "there must be at least two classes, but ", Quoted(data), " has only ",
      Quoted(first), ", read as ", train.description, remedy,
      train.other_layouts.empty() ? "" : ". No other layout fits:",
      train.other_layouts));
}

Strings WarningsOfLookalikes(const std::vector<Understanding::Class>& classes) {
  constexpr size_t kMost = 5;
  std::map<std::string, std::string> seen;
  Strings warnings;
  for (const Understanding::Class& each : classes) {
    const auto [other, fresh] = seen.try_emplace(Folded(each.name), each.name);
    if (fresh || warnings.size() == kMost) continue;
    warnings.push_back(
        absl::StrCat(Quoted(other->second), " and ", Quoted(each.name),
                     " are two classes; if they are one, spell them alike"));
  }
  return warnings;
}

absl::Status CountRecords(const DatasetSplit& records,
                          const LoaderOptions& options,
                          Understanding& understanding) {
  std::map<std::string, Understanding::Class> classes;
  for (const bool training : {true, false}) {
    const Dataset& dataset = training ? records.kept : records.held_out;
    if (!dataset.status().ok()) return dataset.status();
    Strings fields;
    for (const FieldSpec& field : dataset.spec().fields)
      fields.push_back(field.name);
    const auto columns = ReadColumns(dataset, fields, options);
    if (!columns.ok()) return columns.status();
    Understanding::Part& part =
        training ? understanding.train : understanding.test;
    part.records = std::ssize(columns->front());
    for (size_t i = 0; i < fields.size(); ++i) {
      part.example.emplace_back(fields[i], (*columns)[i].front());
      for (int64_t row = 0; fields[i] == "label" && row < part.records; ++row) {
        Understanding::Class& found = classes[(*columns)[i][row]];
        ++(training ? found.train_records : found.test_records);
        if (found.example.empty())
          found.example = (*columns)[i == 0 ? 1 : 0][row];
      }
    }
  }
  for (auto& [name, found] : classes) {
    found.name = name;
    understanding.classes.push_back(std::move(found));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::recipes
