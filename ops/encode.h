// Text to ids and back. The vocabulary says how a text is normalised and cut.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/op.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline {

// string[] -> i32[tokens], or i32[] for TokenUnit::kWhole, in
// [0, vocabulary.size()) and with the vocabulary in its spec. Open finds the
// tokens that it lacks: they are counted if it has an unknown id, and otherwise
// their records are bad.
OpPtr Encode(Vocabulary vocabulary);

// The same for one text, such as a prompt.
absl::StatusOr<std::vector<int32_t>> EncodeText(const Vocabulary& vocabulary,
                                                std::string_view text);

// i32[tokens] or i32[] -> string[], by Vocabulary::Decode.
OpPtr Decode(Vocabulary vocabulary);

}  // namespace shapeline
