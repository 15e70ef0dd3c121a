#include "shapeline/recipes/layouts/layout.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "shapeline/io/list_files.h"

namespace shapeline::recipes {

absl::Status Ambiguous(const std::string& what,
                       const std::vector<Choice>& choices) {
  size_t width = 0;
  for (const Choice& choice : choices) {
    width = std::max(width, choice.flag.size());
  }
  std::string message = what + "; choose one:";
  for (const auto& [flag, meaning] : choices) {
    absl::StrAppendFormat(&message, "\n  %-*s  %s", static_cast<int>(width),
                          flag, meaning);
  }
  return absl::FailedPreconditionError(message);
}

Layout EachFile(const std::string& field, const std::string& description) {
  const auto read = [=](const CorpusPart& part) {
    Reading reading = {.fit = Fit::kFallback, .description = description};
    for (const CorpusFile& file : part.files) reading.used.push_back(file.path);
    reading.branches = {
        FromFiles(part.listing.root, reading.used, {.field = field})};
    return reading;
  };
  return {"files", read};
}

bool SharesAClass(const Reading& test, const Reading& training) {
  std::set<std::string> classes;
  for (const auto& [path, label] : training.labels) classes.insert(Nfc(label));
  return std::ranges::any_of(test.labels, [&](const auto& file) {
    return classes.contains(Nfc(file.second));
  });
}

}  // namespace shapeline::recipes
