// How the fields of a batch become a model's inputs.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/backend.h"
#include "shapeline/train/internal/layer.h"

namespace shapeline::nn::internal {

// Ok if a model can take the field; see Model::Input.
absl::Status CheckInput(const FieldSpec& field);

// Whether axis 1 of a model's value counts steps.
bool HasSteps(const FieldSpec& value);

// What a model keeps of a value's spec, as "mel: f32[rows, steps, 80]".
std::string Signature(const FieldSpec& value);

// The extents of the input in this batch, whose field must fit it.
absl::StatusOr<Extents> InputExtents(const FieldSpec& input,
                                     const BatchLayout& batch);

// Floats arrive with zeros in their padding and filler; ids as int32_t.
void UploadInput(Backend& backend, const TensorRef& values, const Operand& to);

}  // namespace shapeline::nn::internal
