// What a FieldSpec means as the spec of a model's value: after the rows come
// its step axes, whose lengths are free, and then, of f32, its fixed width.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline::nn::internal {

inline constexpr int kMaxStepAxes = 2;

bool HasWidth(const FieldSpec& value);
int StepAxes(const FieldSpec& value);
// 1 if it has none.
int64_t WidthOf(const FieldSpec& value);

// f32, with the axes and the draw of `input` but for the width.
FieldSpec WithWidth(const FieldSpec& input, int64_t width);
// The same, with its width.
FieldSpec FloatsLike(const FieldSpec& input);

// What a model keeps of a value's spec, as "mel: f32[rows, steps, 80]".
std::string Signature(const FieldSpec& value);

// Ok if a model can take the field; see Model::Input.
absl::Status CheckInput(const FieldSpec& field);
// Layers mask each row by its lengths, counted from its start.
absl::Status CheckBatchLayout(const Spec& spec);

absl::Status ExpectFloats(const FieldSpec& value);
// Ok for f32[..., width].
absl::Status ExpectWidth(const FieldSpec& value);
// Ok for f32[rows, steps, width].
absl::Status ExpectSequences(const FieldSpec& value);
// Ok for f32[rows, height, width, channels].
absl::Status ExpectImages(const FieldSpec& value);
// Ok for two f32 values of one rank and width.
absl::Status ExpectOneShape(const FieldSpec& a, const FieldSpec& b);

// Ok unless the specs show that the two, which have as many step axes, cannot
// match position by position.
absl::Status ExpectAligned(const FieldSpec& a, const FieldSpec& b);
// Whether they show that the two are equally long in every record.
bool AreEquallyLong(const FieldSpec& a, const FieldSpec& b);

}  // namespace shapeline::nn::internal
