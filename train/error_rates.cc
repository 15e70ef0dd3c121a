#include "shapeline/train/error_rates.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/words.h"

namespace shapeline::nn {
namespace internal {
namespace {

// Levenshtein's distance.
template <typename Items>
ErrorCount CountEditsBetween(const Items& reference, const Items& hypothesis) {
  std::vector<int64_t> costs(reference.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const auto& item : hypothesis) {
    int64_t diagonal = costs[0]++;
    for (size_t i = 1; i < costs.size(); ++i) {
      const int64_t replaced = diagonal + (item == reference[i - 1] ? 0 : 1);
      diagonal = costs[i];
      costs[i] = std::min({replaced, costs[i] + 1, costs[i - 1] + 1});
    }
  }
  return {costs.back(), std::ssize(reference)};
}

absl::StatusOr<double> CorpusErrorRate(
    const char* caller, ErrorCount (*count)(std::string_view, std::string_view),
    absl::Span<const std::string> references,
    absl::Span<const std::string> hypotheses) {
  if (references.empty() || references.size() != hypotheses.size()) {
    return Invalid(caller,
                   ": expected some references and as many hypotheses, but "
                   "found ",
                   references.size(), " and ", hypotheses.size());
  }
  ErrorCount total;
  for (size_t i = 0; i < references.size(); ++i)
    total += count(references[i], hypotheses[i]);
  return total.rate();
}

}  // namespace
}  // namespace internal

double ErrorCount::rate() const {
  return static_cast<double>(edits) /
         static_cast<double>(std::max<int64_t>(length, 1));
}

ErrorCount& ErrorCount::operator+=(const ErrorCount& more) {
  edits += more.edits;
  length += more.length;
  return *this;
}

ErrorCount CountWordErrors(std::string_view reference,
                           std::string_view hypothesis) {
  return internal::CountEditsBetween(internal::SplitIntoWords(reference),
                                     internal::SplitIntoWords(hypothesis));
}

ErrorCount CountCharacterErrors(std::string_view reference,
                                std::string_view hypothesis) {
  return internal::CountEditsBetween(internal::SplitIntoCharacters(reference),
                                     internal::SplitIntoCharacters(hypothesis));
}

ErrorCount CountTokenErrors(absl::Span<const int32_t> reference,
                            absl::Span<const int32_t> hypothesis) {
  return internal::CountEditsBetween(reference, hypothesis);
}

absl::StatusOr<double> WordErrorRate(absl::Span<const std::string> references,
                                     absl::Span<const std::string> hypotheses) {
  return internal::CorpusErrorRate("WordErrorRate", CountWordErrors, references,
                                   hypotheses);
}

absl::StatusOr<double> CharacterErrorRate(
    absl::Span<const std::string> references,
    absl::Span<const std::string> hypotheses) {
  return internal::CorpusErrorRate("CharacterErrorRate", CountCharacterErrors,
                                   references, hypotheses);
}

std::string DecodeWords(const Vocabulary& vocabulary,
                        absl::Span<const int32_t> ids) {
  return internal::WordDecoder(vocabulary).Decode(ids);
}

}  // namespace shapeline::nn
