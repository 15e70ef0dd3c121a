#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::cli {

// What a pipeline gets from one file with a decoder, such as DecodeImage(). The
// error names the file.
absl::StatusOr<Tensor> LoadFile(const OpPtr& decoder, const std::string& path);

}  // namespace shapeline::cli
