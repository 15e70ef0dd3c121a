#include "shapeline/python/native/calls.h"

namespace sl = shapeline::python;
namespace nb = nanobind;

NB_MODULE(_core, module) {  // NOLINT: the macro's names are not ours.
  // A stage's function that refers to its own loader is a cycle through C++.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown,
                                       void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const sl::PythonError& error) {
      PyErr_SetObject(error.exception().type().ptr(), error.exception().ptr());
    }
  });
  const nb::class_<sl::Handle> handle(module, "Handle");

  static auto* const calls = new sl::Calls();
  sl::AddOps(*calls);
  sl::AddSources(*calls);
  sl::AddStages(*calls);
  sl::AddFunctions(*calls);
  sl::AddText(*calls);
  sl::AddFiles(*calls);
  sl::AddStorage(*calls);
  sl::AddLoading(*calls, module);
  sl::AddInspection(*calls);
  module.def("call", [](const char* name, const nb::dict& arguments) {
    return calls->Call(name, arguments);
  });
  module.def("describe", [](const char* type, const nb::dict& members) {
    return sl::Describers().at(type)(members);
  });
  module.def("end_interpreter_uses", sl::EndInterpreterUses);
  module.attr("version") = SHAPELINE_VERSION;
}
