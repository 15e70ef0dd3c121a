// What Trainer::SaveWeights and Trainer::LoadWeights take and give.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace shapeline::nn {

struct SaveWeightsOptions {
  // For ReadSavedModel. Keys and values may be any bytes.
  std::map<std::string, std::string> metadata = {};
};

// Names are matched by their prefix, so "gru0." stands for a whole layer. A
// prefix that matches no name is an error.
struct LoadWeightsOptions {
  // Replaces a prefix of the file's names, as {{"encoder.rnn.", "gru0."}}. Of
  // several that match, the longest is used.
  std::map<std::string, std::string> rename = {};
  // Load only these of the model's weights; empty for all.
  std::vector<std::string> only = {};
  // Do not load these, as for a last layer with other classes.
  std::vector<std::string> skip = {};
  // Whether the file may lack some of the weights that are to be loaded.
  bool allow_missing = false;
};

struct LoadWeightsReport {
  // Each of the model's weights is in one of these three. Those that are
  // skipped or missing keep their values.
  std::vector<std::string> loaded = {};
  std::vector<std::string> skipped = {};
  std::vector<std::string> missing = {};
  // The file's tensors that were not loaded, under the file's names.
  std::vector<std::string> unused = {};
  // As SavedModel::warnings.
  std::vector<std::string> warnings = {};

  // A line for each list that is not empty, with its size and first names.
  std::string ToString() const;
};

}  // namespace shapeline::nn
