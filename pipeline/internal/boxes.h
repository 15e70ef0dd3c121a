// The parts of a Diagram that datasets, streams and models share.
#pragma once

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "shapeline/pipeline/diagram.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::internal {

inline Diagram::Box StageBox(std::string description, const Spec& spec) {
  Diagram::Box box = {std::move(description)};
  for (const FieldSpec& field : spec.fields) {
    box.lines.push_back(field.ToString());
  }
  return box;
}

inline Diagram ErrorDiagram(const absl::Status& error) {
  return {{{"Error", {std::string(error.message())}}}};
}

}  // namespace shapeline::internal
