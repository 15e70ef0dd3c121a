// Statuses as Python's exceptions, and those as statuses.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "shapeline/python/native/gil.h"

namespace shapeline::python {

// An exception of a user's function, on its way through the library.
class PythonError : public std::exception {
 public:
  explicit PythonError(nb::handle exception);

  const char* what() const noexcept override { return text_->c_str(); }
  nb::handle exception() const { return *exception_; }
  // Whether it is no fault of a record, as a MemoryError is not.
  bool fatal() const { return fatal_; }

 private:
  SharedObject exception_;
  std::shared_ptr<const std::string> text_;
  bool fatal_;
};

// Runs `function` with the GIL, on any thread. Its result must hold no Python
// object but through Share.
template <typename Function>
auto CallPython(const Function& function) {
  const Gil gil;
  try {
    return function();
  } catch (const nb::python_error& error) {
    throw PythonError(error.value());
  }
}

// For LoaderOptions::is_fatal. It needs no GIL.
bool IsFatalInPython(const absl::Status& error);

// The user's own exception if there is one, and otherwise a shapeline.Error.
nb::object ExceptionFor(const absl::Status& error);

void Check(const absl::Status& status);

template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Bytes that are not UTF-8, as in some file names, pass as surrogates.
nb::object TextToPython(std::string_view text);
std::string TextFromPython(nb::handle text);

}  // namespace shapeline::python
