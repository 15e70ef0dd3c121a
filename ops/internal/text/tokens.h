#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline::internal {

// Normalises and cuts a text as the options say. It stops at the first error.
absl::Status ForEachToken(
    std::string_view text, const VocabularyOptions& options,
    absl::FunctionRef<absl::Status(std::string_view)> visit);

// The token in quotes, and the code points of what in it is not ASCII, since
// that may be invisible or look like something else.
std::string ShowToken(std::string_view token);

absl::Status RequireUtf8(std::string_view text);
absl::Status RequireIdsBelow(int32_t size, absl::Span<const int32_t> ids);

}  // namespace shapeline::internal
