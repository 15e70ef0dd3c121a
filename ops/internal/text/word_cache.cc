#include "shapeline/ops/internal/text/word_cache.h"

#include "shapeline/base/errors.h"

namespace shapeline::internal {

absl::StatusOr<WordCache> WordCache::For(const Tokenizer& tokenizer) {
  constexpr std::string_view kSample =
      "ONE OF THE 12 IS IN A BOX, IT IS. of the cat";
  SL_ASSIGN_OR_RETURN(const std::vector<int32_t> whole,
                      tokenizer.Encode(kSample));
  for (const bool keeps_space : {false, true}) {
    WordCache cache(tokenizer, keeps_space);
    std::vector<int32_t> joined;
    SL_RETURN_IF_ERROR(cache.Append(kSample, joined));
    if (joined == whole) return cache;
  }
  return Invalid(
      "this tokenizer gives a word other ids when it stands alone; unset "
      "`cache_words`");
}

absl::Status WordCache::Append(std::string_view text,
                               std::vector<int32_t>& ids) {
  const auto is_visible = [&](size_t at) {
    return static_cast<uint8_t>(text[at]) > ' ';
  };
  size_t word = 0;
  for (size_t at = text.find(' ', 1); at < text.size() - 1;
       at = text.find(' ', at + 1)) {
    if (!is_visible(at - 1) || !is_visible(at + 1)) continue;
    SL_RETURN_IF_ERROR(AppendWord(text.substr(word, at - word), ids));
    word = keeps_space_ ? at : at + 1;
  }
  return AppendWord(text.substr(word), ids);
}

absl::Status WordCache::AppendWord(std::string_view word,
                                   std::vector<int32_t>& ids) {
  // These keep a thread's cache to some tens of megabytes.
  constexpr size_t kLongestWord = 48;
  constexpr size_t kMostIds = 1 << 20;
  if (const int64_t place = places_.Get(word); place != 0) {
    for (int32_t i = 0; i < ids_[place - 1]; ++i)
      ids.push_back(ids_[place + i]);
    return absl::OkStatus();
  }
  SL_ASSIGN_OR_RETURN(const std::vector<int32_t> found,
                      tokenizer_->Encode(word));
  ids.insert(ids.end(), found.begin(), found.end());
  if (word.size() <= kLongestWord && ids_.size() < kMostIds) {
    ids_.push_back(static_cast<int32_t>(found.size()));
    places_[word] = std::ssize(ids_);
    ids_.insert(ids_.end(), found.begin(), found.end());
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
