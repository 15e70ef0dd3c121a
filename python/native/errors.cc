#include "shapeline/python/native/errors.h"

#include <optional>

#include "shapeline/pipeline/errors.h"

namespace shapeline::python {
namespace {

nb::object Errors() { return nb::module_::import_("shapeline._errors"); }

nb::object Steal(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

std::optional<PythonError> PythonErrorOf(const absl::Status& error) {
  try {
    if (const auto thrown = ExceptionOf(error)) std::rethrow_exception(thrown);
  } catch (const PythonError& found) {
    return found;
  } catch (...) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

PythonError::PythonError(nb::handle exception)
    : exception_(Share(exception)),
      text_(std::make_shared<std::string>(
          TextFromPython(Errors().attr("summary")(exception)))),
      fatal_(nb::cast<bool>(Errors().attr("is_fatal")(exception))) {}

bool IsFatalInPython(const absl::Status& error) {
  if (!InterpreterUse().granted()) return true;
  const std::optional<PythonError> thrown = PythonErrorOf(error);
  return thrown && thrown->fatal();
}

nb::object ExceptionFor(const absl::Status& error) {
  const std::optional<PythonError> thrown = PythonErrorOf(error);
  const std::string message(error.message());
  return Errors().attr("exception_for")(
      absl::StatusCodeToString(error.code()).c_str(), TextToPython(message),
      thrown ? nb::borrow(thrown->exception()) : nb::none());
}

void Check(const absl::Status& status) {
  if (status.ok()) return;
  const nb::object exception = ExceptionFor(status);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

nb::object TextToPython(std::string_view text) {
  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): it gets the size.
  return Steal(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
  // NOLINTEND(bugprone-suspicious-stringview-data-usage)
}

std::string TextFromPython(nb::handle text) {
  const auto bytes = nb::borrow<nb::bytes>(
      Steal(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

}  // namespace shapeline::python
