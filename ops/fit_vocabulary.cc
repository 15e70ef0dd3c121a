#include "shapeline/ops/fit_vocabulary.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/text/token_map.h"
#include "shapeline/ops/internal/text/tokens.h"
#include "shapeline/ops/internal/whole_epoch.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

absl::StatusOr<TokenMap> CountTokens(const Dataset& batches,
                                     std::string_view field,
                                     const FitVocabularyOptions& options,
                                     const std::string& label) {
  TokenMap counts;
  std::string buffer;
  const auto count = [&](std::string_view token) {
    ++counts[token];
    return true;
  };
  const auto add = [&](const Batch& batch) {
    const auto texts = batch.tensor(field)->As<std::string, kAny>();
    for (int64_t row = 0; row < batch.rows(); ++row) {
      if (batch.weights()[row] == 0) continue;
      const absl::Status cut =
          ForEachToken(texts(row), options.vocabulary, buffer, count);
      if (cut.ok()) continue;
      return WithContext(Cat(label, ": record ", Quote(batch.keys()[row])),
                         cut);
    }
    return absl::OkStatus();
  };
  SL_RETURN_IF_ERROR(ReadWholeEpoch(batches, options.loader, label, add));
  return counts;
}

// In byte order, which also settles ties.
std::vector<std::string> Commonest(const TokenMap& counts, int64_t min_count,
                                   int64_t most) {
  std::vector<std::pair<int64_t, std::string>> ranked;
  counts.ForEach([&](const std::string& token, int64_t count) {
    if (count >= min_count) ranked.emplace_back(-count, token);
  });
  std::sort(ranked.begin(), ranked.end());
  ranked.resize(std::min(std::ssize(ranked), most));
  std::vector<std::string> tokens;
  tokens.reserve(ranked.size());
  for (auto& [rank, token] : ranked) tokens.push_back(std::move(token));
  std::sort(tokens.begin(), tokens.end());
  return tokens;
}

}  // namespace
}  // namespace internal

absl::StatusOr<Vocabulary> FitVocabulary(const Dataset& dataset,
                                         std::string_view field,
                                         const FitVocabularyOptions& options,
                                         Where where) {
  const std::string label = internal::Label("FitVocabulary", where);
  const Dataset texts = dataset.Select(field, where);
  SL_RETURN_IF_ERROR(texts.status());
  SL_RETURN_IF_ERROR(internal::WithContext(
      label, texts.spec().fields[0].Expect(DType::kString, {})));
  SL_ASSIGN_OR_RETURN(const Vocabulary special,
                      Vocabulary::Create({}, options.vocabulary));
  const int64_t most =
      options.max_size == 0 ? kUnbounded : options.max_size - special.size();
  if (most < 1) {
    return internal::Invalid(label, ": `max_size` leaves no room for a token");
  }
  SL_ASSIGN_OR_RETURN(
      const internal::TokenMap counts,
      internal::CountTokens(
          texts.Batch(64, {.remainder = Remainder::kShort}, where), field,
          options, label));
  return Vocabulary::Create(
      internal::Commonest(counts, options.min_count, most), options.vocabulary);
}

}  // namespace shapeline
