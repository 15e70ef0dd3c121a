#pragma once

#include "shapeline/pipeline/vocabulary.h"

namespace shapeline::nn::internal {

// Whether its ids can spell several words: it has word tokens, SentencePiece
// pieces, or characters with a space among them.
bool HasWordBoundaries(const Vocabulary& vocabulary);

}  // namespace shapeline::nn::internal
