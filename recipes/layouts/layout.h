// A layout is one way to read a list of files as records.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/recipes/layouts/listing.h"
#include "shapeline/recipes/layouts/understanding.h"

namespace shapeline::recipes {

enum class SplitName : uint8_t { kNone, kTrain, kValidation, kTest };

struct CorpusFile {
  // Below the listing's root.
  std::string path;
  // The same without the folder or the word that gives its split.
  std::string name;
};

struct Reading;

// The files of one split, or of a whole corpus.
struct CorpusPart {
  const Listing& listing;
  const CorpusOptions& options;
  const LoaderOptions& loader;
  // Those with an extension that the recipe reads.
  std::vector<CorpusFile> files = {};
  // kNone for what --test names.
  SplitName split = SplitName::kTrain;
  // Whether the corpus's other splits lie in other files. If not, only a
  // manifest can tell them apart.
  bool apart = false;
  // Where --test is a folder of the listing: that, with a closing slash.
  std::string folder = {};
  // The path of a manifest that the user named.
  std::string manifest = {};
  // For test data: what was made of the training data.
  const Reading* training = nullptr;

  // Whether nothing has chosen a layout yet.
  bool Undecided() const {
    return training == nullptr && options.layout.empty() && !options.resuming;
  }
};

enum class Fit : uint8_t {
  kDoubtful,  // Taken only if there is nothing else, and never for a found test
              // set.
  kFallback,  // Gives way to a plausible one.
  kPlausible,
};

struct Reading {
  Fit fit = Fit::kPlausible;
  std::string description = {};
  // Their string fields hold paths, labels and texts. Several are joined.
  std::vector<Dataset> branches = {};
  JoinOptions join = {};
  // Paths below the listing's root; for those left out, with the reason.
  Strings used = {};
  std::map<std::string, std::string> left_out = {};
  // Why the part's other files are left out.
  std::string unused = {};
  // Each file's class by its path, if there are classes.
  std::map<std::string, std::string> labels = {};
  // Whether a manifest's name or column said that these are of one split.
  bool split_by_manifest = false;
  // Whether a column chose these segments, so other splits may use their files.
  bool split_within_files = false;
  // Of pairs of images.
  int64_t scale = 0;
  std::string layout = {};
  Strings warnings = {};
  // A line for each layout that does not fit, with why.
  std::string other_layouts = {};

  Dataset Records() const {
    return branches.size() == 1 ? branches.front() : Join(branches, join);
  }
};

struct Layout {
  // For --layout.
  std::string name;
  // kNotFound says that the files are not laid out so, and what that would
  // take.
  std::function<absl::StatusOr<Reading>(const CorpusPart&)> read;
};

struct Choice {
  std::string flag;
  std::string meaning;
};

// The error for a corpus with several plausible readings.
absl::Status Ambiguous(const std::string& what,
                       const std::vector<Choice>& choices);

// Every file is a record, in `field`.
Layout EachFile(const std::string& field, const std::string& description);

// Whether any label of a test set is a class of the training data.
bool SharesAClass(const Reading& test, const Reading& training);

}  // namespace shapeline::recipes
