#pragma once

#include "shapeline/pipeline/stream.h"
#include "shapeline/python/native/calls.h"

namespace shapeline::python {

// Calls `function` with the argument "input", which is a Dataset or a Stream.
template <typename Function>
auto VisitInput(const Arguments& arguments, const Function& function) {
  const Stream* const stream = arguments.Find<Stream>("input");
  return stream != nullptr ? function(*stream)
                           : function(arguments.Held<Dataset>("input"));
}

// From the arguments "function", "inputs", "outputs", "random" and
// "sets_extents".
DynamicFunction DynamicFunctionOf(const Arguments& arguments);

nb::object SpecToPython(const Spec& spec);

}  // namespace shapeline::python
