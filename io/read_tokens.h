#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "shapeline/pipeline/dataset.h"

namespace shapeline {

// What one record of ReadTokens holds.
enum class TokenRecord : uint8_t {
  kDocument,  // All the sequences of a document, end to end.
  kSequence,  // A sentence if the corpus was split into them, else a document.
};

struct ReadTokensOptions {
  std::string field = "ids";
  TokenRecord record = TokenRecord::kDocument;
  // The field's type. Tokens are converted by value, and one that it cannot
  // hold makes a bad record as it loads. Files of another type are counted.
  DType dtype = DType::kI32;
  // The ids that can occur, checked as they load.
  std::optional<ValueRange> range = {};
};

// dtype[tokens]: one record for each document of Megatron's pairs of .bin and
// .idx files. `pattern` is their common prefix, either file, a folder, or a
// glob of prefixes or files as for ListFiles:
//
//   ReadTokens("corpus/web_text_document", {.range = ValueRange{0, 50257}})
//   ReadTokens("corpus/part_*.idx")
//       .Splice()
//       .Map("ids", Frame({.length = 2049}))
//
// Lengths come from the .idx files alone, and take 8 bytes a record in memory.
// A crop or a frame reads only its own tokens. A key is the record's index,
// counted over all files in the order of their paths.
//
// Open fails if an .idx is damaged, or does not describe its .bin exactly. One
// file has at most 2^31 sequences, and as many documents.
Dataset ReadTokens(const std::string& pattern,
                   const ReadTokensOptions& options = {},
                   Where where = Where::current());

}  // namespace shapeline
