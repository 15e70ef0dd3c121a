#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/ops/tokenizer.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

struct TokenizeOptions {
  // Ids to put before and after the text, as {tokenizer->special_ids().end}.
  std::vector<int32_t> start = {};
  std::vector<int32_t> end = {};
  // Also give labels: the same ids, not shifted, but with `ignored_id` in place
  // of `start` and of every text but the last.
  bool labels = false;
  int32_t ignored_id = -100;
  // Faster: encode each word alone, and remember its ids. The result is the
  // same unless a token spans two words, or a unigram model scores two ways to
  // split a word equally.
  bool cache_words = false;
};

// One or more string[] -> i32[tokens] in [0, tokenizer->size()). Each text is
// encoded alone, so a prompt has the ids that it will have at inference:
//
//   rows.Map({"prompt", "answer"},
//            Tokenize(tokenizer, {.end = {eos}, .labels = true}),
//            {.into = {"input_ids", "labels"}});
//
// Open encodes every record to find its length, and counts unknown tokens.
OpPtr Tokenize(TokenizerPtr tokenizer, const TokenizeOptions& options = {});

}  // namespace shapeline
