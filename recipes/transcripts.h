// Preparing transcripts as the targets of speech recognition.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/ops/tokenizer.h"

namespace shapeline::recipes {

// In NFC, with one space between words. `normalize` also lowers case and turns
// punctuation into spaces, except for an apostrophe within a word.
std::string CleanTranscript(std::string_view text, bool normalize);

// Cuts texts into a tokenizer's pieces. As word tokens of a vocabulary, these
// are saved with a model, so predicting needs no tokenizer.
class PieceSplitter {
 public:
  // Stands for what the tokenizer has no piece for.
  static constexpr std::string_view kUnknown = "\u2047";
  // Stands for the space before a word.
  static constexpr std::string_view kWordMark = "\u2581";

  static absl::StatusOr<PieceSplitter> Create(TokenizerPtr tokenizer);

  // With a space between pieces: "reread it" gives "▁re read ▁it". The bytes
  // that a tokenizer falls back on give one piece for each character.
  absl::StatusOr<std::string> Split(std::string_view text) const;

 private:
  // What these ids add to a text.
  absl::StatusOr<std::string> Spell(std::vector<int32_t> ids) const;

  TokenizerPtr tokenizer_;
  // Decode drops the space before a text's first word, so this goes first.
  int32_t lead_ = 0;
  size_t lead_size_ = 0;
  // By id.
  std::vector<std::string> pieces_;
};

}  // namespace shapeline::recipes
