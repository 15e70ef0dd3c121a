#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/ops/crop.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::cli {

// What a pipeline gets from one file with a decoder, such as DecodeImage(). The
// error names the file.
absl::StatusOr<Tensor> LoadFile(const OpPtr& decoder, const std::string& path);

// The same after a CenterCrop, for which a decoder reads only a part.
absl::StatusOr<Tensor> LoadCrop(const OpPtr& decoder, const std::string& path,
                                const CropOptions& crop);

}  // namespace shapeline::cli
