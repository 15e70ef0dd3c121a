#include "shapeline/storage/internal/braces.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kMostExpansions = 1'000'000;
constexpr int64_t kMostExpandedBytes = 256 << 20;

bool IsNumeral(const std::string& text) {
  return !text.empty() && text.size() <= 18 &&
         std::ranges::all_of(text, absl::ascii_isdigit);
}

// Of the text between two braces. It stops just past the limit.
std::vector<std::string> ChoicesIn(const std::string& text) {
  if (text.find(',') != std::string::npos) return absl::StrSplit(text, ',');
  const std::vector<std::string> ends = absl::StrSplit(text, "..");
  if (ends.size() != 2 || !IsNumeral(ends[0]) || !IsNumeral(ends[1])) {
    return {'{' + text + '}'};
  }
  const auto padded = [](const std::string& end) {
    return end.size() > 1 && end.front() == '0';
  };
  const int width =
      padded(ends[0]) || padded(ends[1])
          ? static_cast<int>(std::max(ends[0].size(), ends[1].size()))
          : 0;
  const auto [first, last] =
      std::minmax<int64_t>({std::stoll(ends[0]), std::stoll(ends[1])});
  std::vector<std::string> numbers;
  for (int64_t n = first; n <= std::min(last, first + kMostExpansions); ++n) {
    numbers.push_back(absl::StrFormat("%0*d", width, n));
  }
  return numbers;
}

absl::Status CheckExpansions(const std::string& pattern, int64_t count) {
  if (count <= kMostExpansions &&
      count * std::ssize(pattern) <= kMostExpandedBytes) {
    return absl::OkStatus();
  }
  return Invalid("the braces in ", Quote(pattern), " are beyond the limit of ",
                 kMostExpansions, " paths, or ", kMostExpandedBytes >> 20,
                 " MiB of them");
}

absl::StatusOr<std::vector<std::string>> ExpandInnermost(
    const std::string& pattern) {
  std::vector<std::string> texts = {""};
  for (size_t at = 0; at < pattern.size();) {
    const size_t close = std::min(pattern.find('}', at), pattern.size() - 1);
    const size_t open = pattern.rfind('{', close);
    const bool braces = pattern[close] == '}' && open != std::string::npos &&
                        open >= at && (open == 0 || pattern[open - 1] != '\\');
    const std::string before =
        pattern.substr(at, (braces ? open : close + 1) - at);
    const std::vector<std::string> choices =
        braces ? ChoicesIn(pattern.substr(open + 1, close - open - 1))
               : std::vector<std::string>{""};
    SL_RETURN_IF_ERROR(
        CheckExpansions(pattern, std::ssize(texts) * std::ssize(choices)));
    std::vector<std::string> longer;
    for (std::string& text : texts) {
      text += before;
      for (const std::string& choice : choices) longer.push_back(text + choice);
    }
    texts = std::move(longer);
    at = close + 1;
  }
  return texts;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ExpandBraces(
    const std::string& pattern) {
  std::vector<std::string> texts = {pattern};
  for (size_t i = 0; i < texts.size();) {
    SL_ASSIGN_OR_RETURN(std::vector<std::string> inner,
                        ExpandInnermost(texts[i]));
    if (inner[0] == texts[i]) {
      ++i;
      continue;
    }
    texts[i] = inner[0];
    texts.insert(texts.end(), inner.begin() + 1, inner.end());
    SL_RETURN_IF_ERROR(CheckExpansions(pattern, std::ssize(texts)));
  }
  return texts;
}

}  // namespace shapeline::internal
