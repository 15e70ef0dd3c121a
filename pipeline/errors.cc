#include "shapeline/pipeline/errors.h"

#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline {

std::exception_ptr ExceptionOf(const absl::Status& error) {
  return internal::ExceptionOf(error);
}

absl::Status StatusFromException(const std::exception_ptr& exception) {
  return internal::StatusFromException(exception);
}

absl::Status MarkFatal(absl::Status error) {
  return internal::MarkFatal(std::move(error));
}

bool IsFatal(const absl::Status& error) { return internal::IsFatal(error); }

}  // namespace shapeline
