#include "shapeline/python/native/convert.h"

#include "absl/strings/str_join.h"

namespace shapeline::python {

void Refuse(const std::string& name, std::string_view wanted, nb::handle found,
            PyObject* type) {
  const nb::object shown = nb::module_::import_("reprlib").attr("repr")(found);
  PyErr_Format(type, "%s must be %s, but is %U", name.c_str(),
               std::string(wanted).c_str(), shown.ptr());
  throw nb::python_error();
}

const std::any* HandleOf(nb::handle object) {
  // `object` keeps its attribute alive.
  const nb::object native = nb::getattr(object, "_native", object);
  return nb::isinstance<Handle>(native) ? &nb::inst_ptr<Handle>(native)->value
                                        : nullptr;
}

std::string PathOrText(nb::handle object, const std::string& name) {
  if (nb::isinstance<nb::str>(object)) return TextFromPython(object);
  if (!nb::hasattr(object, "__fspath__")) Refuse(name, "a string", object);
  return TextFromPython(nb::module_::import_("os").attr("fsdecode")(object));
}

nb::list ListOf(nb::handle object, const std::string& name) {
  if (nb::isinstance<nb::str>(object) || !nb::hasattr(object, "__iter__")) {
    Refuse(name, "a list", object);
  }
  return nb::list(object);
}

nb::dict DictOf(nb::handle object, const std::string& name) {
  if (!nb::hasattr(object, "keys")) Refuse(name, "a dict", object);
  nb::dict copy;
  copy.attr("update")(object);
  return copy;
}

size_t IndexAmong(const std::vector<std::string>& names, nb::handle object,
                  const std::string& name) {
  const auto found = nb::isinstance<nb::str>(object)
                         ? std::ranges::find(names, TextFromPython(object))
                         : names.end();
  if (found == names.end()) {
    Refuse(name, "one of '" + absl::StrJoin(names, "', '") + "'", object,
           PyExc_ValueError);
  }
  return found - names.begin();
}

ValueRange RangeFromPython(nb::handle object, const std::string& name) {
  if (!PyRange_Check(object.ptr()) ||
      nb::cast<int64_t>(object.attr("step")) != 1) {
    Refuse(name, "a range without a step, such as range(10)", object);
  }
  return {FromPython<int64_t>(object.attr("start"), name),
          FromPython<int64_t>(object.attr("stop"), name)};
}

}  // namespace shapeline::python
