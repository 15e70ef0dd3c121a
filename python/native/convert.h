// Options from Python's values, and results to them. A struct is a dict, an
// enum a string, and a library's object a Handle. members.h lists the first
// two.
#pragma once

#include <algorithm>
#include <any>
#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "shapeline/pipeline/errors.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/function_op.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/python/native/errors.h"

namespace shapeline::python {

// Any C++ value. Python's classes keep one as their `_native`.
struct Handle {
  std::any value;
};

// Of a struct, `names` and a tuple of references `Of(value)`. Of an enum, just
// the `names` of its values.
template <typename T>
struct Members;

template <typename T>
concept HasMembers = requires { Members<T>::names(); };

template <typename T, template <typename...> class Template>
inline constexpr bool kIs = false;
template <template <typename...> class Template, typename... Parameters>
inline constexpr bool kIs<Template<Parameters...>, Template> = true;

// Raises TypeError or ValueError. `name` is the keyword that has `found`.
[[noreturn]] void Refuse(const std::string& name, std::string_view wanted,
                         nb::handle found, PyObject* type = PyExc_TypeError);

// Null unless `object` is a Handle, or has one as its `_native`.
const std::any* HandleOf(nb::handle object);

std::string PathOrText(nb::handle object, const std::string& name);
nb::list ListOf(nb::handle object, const std::string& name);
nb::dict DictOf(nb::handle object, const std::string& name);
size_t IndexAmong(const std::vector<std::string>& names, nb::handle object,
                  const std::string& name);
ValueRange RangeFromPython(nb::handle object, const std::string& name);

template <typename T>
T FromPython(nb::handle object, const std::string& name);

template <typename T>
nb::object ToPython(const T& value) {
  if constexpr (std::is_same_v<T, char>) {
    return TextToPython({&value, value == 0 ? 0U : 1U});
  } else if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return TextToPython(value);
  } else if constexpr (std::is_enum_v<T>) {
    return TextToPython(Members<T>::names().at(static_cast<size_t>(value)));
  } else if constexpr (HasMembers<T>) {
    nb::dict members;
    auto name = Members<T>::names().begin();
    std::apply(
        [&](const auto&... member) {
          ((members[(name++)->c_str()] = ToPython(member)), ...);
        },
        Members<T>::Of(value));
    return members;
  } else if constexpr (kIs<T, std::optional>) {
    return value ? ToPython(*value) : nb::none();
  } else if constexpr (kIs<T, std::map>) {
    nb::dict items;
    for (const auto& [key, item] : value) items[ToPython(key)] = ToPython(item);
    return items;
  } else if constexpr (std::is_same_v<T, absl::Status>) {
    return ExceptionFor(value);
  } else if constexpr (std::is_same_v<T, Fields>) {
    return ToPython(value.names());
  } else if constexpr (std::is_same_v<T, ValueRange>) {
    return nb::handle(reinterpret_cast<PyObject*>(&PyRange_Type))(value.begin,
                                                                  value.end);
  } else if constexpr (std::is_same_v<T, Shape>) {
    nb::list extents;
    for (const int64_t extent : value)
      extents.append(extent == kAny ? nb::none() : nb::cast(extent));
    return nb::tuple(extents);
  } else if constexpr (kIs<T, std::chrono::duration>) {
    return nb::cast(std::chrono::duration<double>(value).count());
  } else if constexpr (requires { value.begin(); }) {
    nb::list items;
    for (const auto& item : value) items.append(ToPython(item));
    return items;
  } else if constexpr (std::is_constructible_v<bool, T>) {
    return value ? nb::cast(Handle{value}) : nb::none();
  } else {
    return nb::cast(Handle{value});
  }
}

// Sets the members that `values` has, but for None, which leaves the default.
template <HasMembers T>
T MembersFromPython(const nb::dict& values, const std::string& prefix) {
  T result = {};
  auto name = Members<T>::names().begin();
  const auto read = [&]<typename Member>(Member& member) {
    const std::string& key = *name++;
    const nb::object value = values.get(key.c_str(), nb::none());
    if (!value.is_none()) member = FromPython<Member>(value, prefix + key);
  };
  std::apply([&](auto&... member) { (read(member), ...); },
             Members<T>::Of(result));
  return result;
}

// A function that any thread may call.
template <typename Result, typename... Parameters>
void FunctionFromPython(nb::handle object, const std::string& name,
                        std::function<Result(Parameters...)>& function) {
  if (PyCallable_Check(object.ptr()) == 0) Refuse(name, "a function", object);
  function = [callable = Share(object), what = "the result of " + name](
                 Parameters... parameters) -> Result {
    const auto call = [&]<typename Value>(std::type_identity<Value>) {
      return CallPython([&] {
        const nb::object result = (*callable)(ToPython(parameters)...);
        if constexpr (!std::is_void_v<Value>)
          return FromPython<Value>(result, what);
      });
    };
    if constexpr (kIs<Result, absl::StatusOr>) {
      try {
        return call(std::type_identity<typename Result::value_type>());
      } catch (...) {
        return StatusFromException(std::current_exception());
      }
    } else {
      return call(std::type_identity<Result>());
    }
  };
}

// Python's form returns a shape for each output.
template <typename Input>
void FunctionFromPython(nb::handle object, const std::string& name,
                        BasicExtentsRule<Input>& rule) {
  std::function<std::vector<Shape>(Input)> function;
  FunctionFromPython(object, name, function);
  rule = [function](Input input, absl::Span<Shape> outputs) {
    const std::vector<Shape> shapes = function(input);
    std::copy_n(shapes.begin(), std::min(shapes.size(), outputs.size()),
                outputs.begin());
  };
}

template <typename T>
T FromPython(nb::handle object, const std::string& name) {
  T result = {};
  if constexpr (std::is_same_v<T, bool>) {
    result = nb::cast<bool>(nb::bool_(object));
    if (nb::isinstance<nb::str>(object)) Refuse(name, "True or False", object);
  } else if constexpr (std::is_same_v<T, char>) {
    const std::string text = PathOrText(object, name);
    if (text.size() > 1)
      Refuse(name, "one ASCII character", object, PyExc_ValueError);
    result = text.c_str()[0];
  } else if constexpr (std::is_integral_v<T>) {
    if (PyIndex_Check(object.ptr()) == 0) Refuse(name, "an integer", object);
    if (!nb::try_cast(nb::int_(object), result)) {
      Refuse(name,
             std::is_signed_v<T> ? "a smaller integer"
                                 : "a small enough integer from 0 on",
             object, PyExc_ValueError);
    }
  } else if constexpr (std::is_floating_point_v<T>) {
    if (!nb::try_cast(object, result)) Refuse(name, "a number", object);
  } else if constexpr (std::is_same_v<T, std::string>) {
    result = PathOrText(object, name);
  } else if constexpr (std::is_enum_v<T>) {
    result = static_cast<T>(IndexAmong(Members<T>::names(), object, name));
  } else if constexpr (HasMembers<T>) {
    const nb::dict values = DictOf(object, name);
    for (const auto& [key, value] : values)
      IndexAmong(Members<T>::names(), key, "each key of " + name);
    result = MembersFromPython<T>(values, name + '.');
  } else if constexpr (kIs<T, std::optional>) {
    if (!object.is_none())
      result = FromPython<typename T::value_type>(object, name);
  } else if constexpr (kIs<T, std::map>) {
    for (const auto& [key, value] : DictOf(object, name)) {
      result[PathOrText(key, name)] =
          FromPython<typename T::mapped_type>(value, name);
    }
  } else if constexpr (kIs<T, std::vector>) {
    for (const nb::handle item : ListOf(object, name))
      result.push_back(FromPython<typename T::value_type>(item, name));
  } else if constexpr (std::is_same_v<T, std::array<uint8_t, 3>>) {
    const auto values = FromPython<std::vector<uint8_t>>(object, name);
    if (values.size() != 3)
      Refuse(name, "three numbers", object, PyExc_ValueError);
    std::ranges::copy(values, result.begin());
  } else if constexpr (std::is_same_v<T, Fields>) {
    result = nb::isinstance<nb::str>(object)
                 ? Fields(TextFromPython(object))
                 : Fields(FromPython<std::vector<std::string>>(object, name));
  } else if constexpr (std::is_same_v<T, ValueRange>) {
    result = RangeFromPython(object, name);
  } else if constexpr (std::is_same_v<T, Shape>) {
    for (const auto& extent :
         FromPython<std::vector<std::optional<int64_t>>>(object, name))
      result.push_back(extent.value_or(kAny));
  } else if constexpr (kIs<T, std::chrono::duration>) {
    result = std::chrono::round<T>(
        std::chrono::duration<double>(FromPython<double>(object, name)));
  } else if constexpr (kIs<T, std::chrono::time_point>) {
    result = T(FromPython<typename T::duration>(object, name));
  } else if (const T* held = std::any_cast<T>(HandleOf(object))) {
    result = *held;
  } else if constexpr (kIs<T, std::function> || kIs<T, BasicExtentsRule>) {
    FunctionFromPython(object, name, result);
  } else {
    Refuse(name, "another kind of object", object);
  }
  return result;
}

}  // namespace shapeline::python
