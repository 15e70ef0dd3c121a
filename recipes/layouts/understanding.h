// What a user says about a corpus, and what a recipe then made of it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/storage/options.h"

namespace shapeline::recipes {

// Each is the command's flag of that name. What is empty is found in the data.
struct CorpusOptions {
  std::string layout = {};
  // "corpus" for its own folders or manifests, or "tenth" to ignore those.
  std::string split = {};
  std::string label_pattern = {};
  std::string manifest = {};
  // A name, or in a list without a header a number from 1.
  std::string file_column = {};
  std::string label_column = {};  // Also --text-column.
  // A run has begun, and its checkpoint will refuse other data. So of two
  // plausible readings, the one that needs no flag is tried.
  bool resuming = false;
};

struct Corpus;

struct Understanding {
  struct Files {
    // Such as ".wav files in train/"; for those left out, also why.
    std::string what;
    int64_t count = 0;
    std::vector<std::string> examples = {};
  };
  // The training data or the test data.
  struct Part {
    std::string layout;
    std::string description;
    // Before any bad file is found. 0 where the split is not by records.
    int64_t records = 0;
    // The first record's fields, each with its path or text.
    std::vector<std::pair<std::string, std::string>> example = {};
  };
  struct Class {
    std::string name;
    int64_t train_records = 0;
    int64_t test_records = 0;
    std::string example = {};
  };

  Part train;
  Part test;
  // "corpus", "given" for --test, or "tenth"; and that in words.
  std::string split;
  std::string split_description;
  std::vector<Files> used;
  std::vector<Files> left_out;
  std::vector<Class> classes;
  std::vector<std::string> warnings;
  // What it took to list the files.
  StorageCounts listing;
  // With --validation: the same corpus with that as its test set. Given this as
  // DataOptions::understood, a recipe prepares it as it would test data.
  std::shared_ptr<const Corpus> validation;
};

}  // namespace shapeline::recipes
