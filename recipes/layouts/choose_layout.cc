#include "shapeline/recipes/layouts/choose_layout.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "shapeline/recipes/layouts/kaldi.h"

namespace shapeline::recipes {
namespace {

// The layout that the user has chosen, if any.
std::string ChosenLayout(const CorpusPart& part) {
  const CorpusOptions& options = part.options;
  if (!part.manifest.empty()) return "manifest";
  if (!options.label_pattern.empty()) return "names";
  if (!options.file_column.empty() || !options.label_column.empty())
    return "manifest";
  if (options.layout.empty() && !part.files.empty() &&
      NameOf(part.files.front().path) == kKaldiAudioList)
    return kKaldiLayout;
  return options.layout;
}

absl::StatusOr<Reading> ReadAs(const Layout& layout, const CorpusPart& part) {
  if (part.files.empty() && layout.name != "manifest") {
    return absl::NotFoundError("there are no such files");
  }
  absl::StatusOr<Reading> reading = layout.read(part);
  if (reading.ok()) reading->layout = layout.name;
  return reading;
}

// Whether both sort the same files into the same classes, whatever their names.
bool SameClasses(const Reading& a, const Reading& b) {
  if (a.labels.empty() || a.labels.size() != b.labels.size()) return false;
  std::map<std::string, std::string> forth;
  std::map<std::string, std::string> back;
  return std::ranges::all_of(a.labels, [&](const auto& file) {
    const auto other = b.labels.find(file.first);
    return other != b.labels.end() &&
           forth.try_emplace(file.second, other->second).first->second ==
               other->second &&
           back.try_emplace(other->second, file.second).first->second ==
               file.second;
  });
}

Choice ChoiceOf(const Reading& reading) {
  Choice choice = {"--layout " + reading.layout, reading.description};
  std::set<std::string> classes;
  for (const auto& [path, label] : reading.labels) classes.insert(label);
  if (!classes.empty()) {
    absl::StrAppend(&choice.meaning, ": ",
                    CountOf(std::ssize(classes), "class", "classes"),
                    ", such as ", Quoted(*classes.begin()));
  }
  return choice;
}

class Attempts {
 public:
  explicit Attempts(const CorpusPart& part) : part_(part) {}

  void Try(const Layout& layout) {
    absl::StatusOr<Reading> reading = ReadAs(layout, part_);
    if (reading.ok()) {
      readings.push_back(*std::move(reading));
    } else if (absl::IsNotFound(reading.status())) {
      absl::StrAppend(
          &reasons, "\n  ", layout.name, ": ",
          absl::StrReplaceAll(reading.status().message(), {{"\n", "\n  "}}));
    } else {
      error.Update(reading.status());
    }
  }

  // Requires a reading.
  Reading& Best() {
    return *std::ranges::max_element(readings, {}, &Reading::fit);
  }

  absl::Status NoneFits() const {
    return absl::NotFoundError(
        absl::StrCat(Quoted(part_.listing.root + part_.folder),
                     " is in no layout that this recipe reads:", reasons));
  }

  std::vector<Reading> readings;
  // Of the first layout that the files have, but that cannot be read.
  absl::Status error;
  // A line for each layout that the files do not have.
  std::string reasons;

 private:
  const CorpusPart& part_;
};

}  // namespace

absl::StatusOr<Reading> ReadTrainingPart(const CorpusPart& part,
                                         const std::vector<Layout>& layouts) {
  const std::string chosen = ChosenLayout(part);
  Attempts attempts(part);
  for (const Layout& layout : layouts) {
    if (layout.name == chosen) return ReadAs(layout, part);
    if (chosen.empty()) attempts.Try(layout);
  }
  if (!chosen.empty())
    return absl::InvalidArgumentError("this recipe has no layout " +
                                      Quoted(chosen));
  if (attempts.readings.empty()) {
    return attempts.error.ok() ? attempts.NoneFits() : attempts.error;
  }
  Reading& best = attempts.Best();
  best.other_layouts = attempts.reasons;
  const bool plausible = best.fit == Fit::kPlausible;
  if (plausible && part.options.resuming) return std::move(best);
  if (!attempts.error.ok()) {
    if (!plausible || IsFatal(attempts.error)) return attempts.error;
    const Choice choice = ChoiceOf(best);
    return absl::Status(
        attempts.error.code(),
        absl::StrCat(attempts.error.message(), "\nOr ", choice.flag,
                     " reads it as ", choice.meaning, "."));
  }
  std::vector<Choice> choices = {ChoiceOf(best)};
  for (const Reading& other : attempts.readings) {
    if (&other != &best && other.fit == Fit::kPlausible &&
        !SameClasses(best, other)) {
      choices.push_back(ChoiceOf(other));
    }
  }
  if (choices.size() == 1) return std::move(best);
  return Ambiguous(
      Quoted(part.listing.root) + " can be read in more than one way", choices);
}

absl::StatusOr<Reading> ReadTestPart(const CorpusPart& part,
                                     const std::vector<Layout>& layouts) {
  const Reading& training = *part.training;
  const std::string chosen = ChosenLayout(part);
  std::vector<Layout> ordered = layouts;
  const auto first = std::ranges::find(ordered,
                                       chosen == kKaldiLayout  ? chosen
                                       : part.manifest.empty() ? training.layout
                                                               : "manifest",
                                       &Layout::name);
  std::rotate(ordered.begin(), first, first + 1);
  if (!part.manifest.empty() || !part.apart) ordered.resize(1);
  Attempts attempts(part);
  for (const Layout& layout : ordered) {
    const size_t before = attempts.readings.size();
    attempts.Try(layout);
    if (!attempts.error.ok()) return attempts.error;
    if (attempts.readings.size() == before) continue;
    Reading& reading = attempts.readings.back();
    if (!training.labels.empty() && !SharesAClass(reading, training)) {
      reading.fit = Fit::kDoubtful;
    } else if (reading.fit == Fit::kPlausible || layout.name == chosen) {
      return std::move(reading);
    }
  }
  if (attempts.readings.empty()) return attempts.NoneFits();
  return std::move(attempts.Best());
}

}  // namespace shapeline::recipes
