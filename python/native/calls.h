// The module's functions, which Python calls by name with a dict of arguments.
// Their signatures and documentation are in the package.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "shapeline/pipeline/where.h"
#include "shapeline/python/native/members.h"

namespace shapeline::python {

class Arguments {
 public:
  explicit Arguments(nb::dict values) : values_(std::move(values)) {}

  nb::object operator[](const char* name) const { return values_[name]; }

  template <typename T>
  T Get(const char* name) const {
    return FromPython<T>((*this)[name], name);
  }

  // For types without a default. Null if the argument is no T.
  template <typename T>
  const T* Find(const char* name) const {
    return std::any_cast<T>(HandleOf((*this)[name]));
  }
  template <typename T>
  const T& Held(const char* name) const {
    const T* const held = Find<T>(name);
    if (held == nullptr) Refuse(name, "another kind of object", (*this)[name]);
    return *held;
  }

  // From the arguments that are named like its members.
  template <typename T>
  T Options() const {
    return MembersFromPython<T>(values_, "");
  }

  Where where() const {
    return {Get<std::string>("file_name"), Get<uint32_t>("line"),
            Get<uint32_t>("column")};
  }

 private:
  nb::dict values_;
};

class Calls {
 public:
  // Its result goes through ToPython, and an error is raised.
  template <typename Function>
  void Add(const char* name, Function function) {
    calls_[name] = [function](const Arguments& arguments) -> nb::object {
      using Result = decltype(function(arguments));
      if constexpr (std::is_same_v<Result, absl::Status>) {
        Check(function(arguments));
        return nb::none();
      } else if constexpr (kIs<Result, absl::StatusOr>) {
        return ToPython(Check(function(arguments)));
      } else if constexpr (std::is_base_of_v<nb::object, Result>) {
        return function(arguments);
      } else {
        const Result result = function(arguments);
        if constexpr (requires { result.status(); }) Check(result.status());
        return ToPython(result);
      }
    };
  }

  nb::object Call(const std::string& name, const nb::dict& arguments) const {
    return calls_.at(name)(Arguments(arguments));
  }

 private:
  std::map<std::string, std::function<nb::object(const Arguments&)>> calls_;
};

void AddOps(Calls& calls);
void AddSources(Calls& calls);
void AddStages(Calls& calls);
void AddFunctions(Calls& calls);
void AddText(Calls& calls);
void AddFiles(Calls& calls);
void AddStorage(Calls& calls);
void AddLoading(Calls& calls, nb::module_& module);
void AddInspection(Calls& calls);

}  // namespace shapeline::python
