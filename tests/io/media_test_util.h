#pragma once

#include <string>

#include "shapeline/io/list_files.h"
#include "tests/data_test_util.h"
#include "tests/io/sample_files.h"

namespace shapeline::testing {

// The files that match, with `decoder` on their field "x".
inline Dataset Decoded(const std::string& pattern, const OpPtr& decoder) {
  return ListFiles(pattern, {.field = "x"}).Map("x", decoder);
}

// That field of the first.
inline PlainField DecodedFile(const std::string& path, const OpPtr& decoder) {
  return ReadRows(Decoded(path, decoder)).at(0).fields.at(0);
}

}  // namespace shapeline::testing
