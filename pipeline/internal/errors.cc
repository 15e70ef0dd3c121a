#include "shapeline/pipeline/internal/errors.h"

#include "absl/strings/escaping.h"

namespace shapeline::internal {

std::string Quote(std::string_view text) {
  return Cat('"', absl::Utf8SafeCEscape({text.data(), text.size()}), '"');
}

std::string Label(std::string_view what, const std::source_location& where) {
  const std::string_view file = where.file_name();
  return Cat(what, " at ", file.substr(file.rfind('/') + 1), ':', where.line());
}

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), Cat(context, ": ", status.message())};
}

}  // namespace shapeline::internal
