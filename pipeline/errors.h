// What an error carries beside its code and message. An exception from a user's
// function, op or generator reaches the caller of Open or Epoch::Next as a
// status that names the stage and the record, and still holds the exception:
//
//   if (std::exception_ptr thrown = ExceptionOf(batch.status())) {
//     std::rethrow_exception(thrown);
//   }
#pragma once

#include <exception>

#include "absl/status/status.h"

namespace shapeline {

// The exception behind an error, or null. Where Open lists several bad records,
// it is the first that one of them threw.
std::exception_ptr ExceptionOf(const absl::Status& error);

// The error that throwing `exception` would give.
absl::Status StatusFromException(const std::exception_ptr& exception);

// Makes an error end Open or the epoch, whatever LoaderOptions::skip_bad says.
absl::Status MarkFatal(absl::Status error);

// Whether the error is marked so, or is no fault of a record: std::bad_alloc,
// kResourceExhausted, kDeadlineExceeded, kUnavailable or kCancelled.
bool IsFatal(const absl::Status& error);

}  // namespace shapeline
