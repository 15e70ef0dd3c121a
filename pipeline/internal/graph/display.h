// How stages, layers and their graphs are shown to people.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "shapeline/base/errors.h"
#include "shapeline/pipeline/diagram.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/where.h"

namespace shapeline::internal {

// "Shuffle at train.cc:12".
inline std::string Label(std::string_view what, const Where& where) {
  const std::string_view file = where.file_name();
  return Cat(what, " at ", file.substr(file.rfind('/') + 1), ':', where.line());
}

inline Diagram::Box StageBox(std::string title, const Spec& spec) {
  Diagram::Box box = {std::move(title)};
  for (const FieldSpec& field : spec.fields) {
    box.lines.push_back(field.ToString());
  }
  return box;
}

inline Diagram ErrorDiagram(const absl::Status& error) {
  return {{{"Error", {std::string(error.message())}}}};
}

}  // namespace shapeline::internal
