#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shapeline/pipeline/axis.h"
#include "shapeline/pipeline/dtype.h"
#include "shapeline/pipeline/shape.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline {

// The integers from `begin` up to, but without, `end`.
struct ValueRange {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const ValueRange&) const = default;
};

// What is known of one field, over all records.
struct FieldSpec {
  std::string name = {};
  DType dtype = DType::kF32;
  std::vector<Axis> axes = {};
  // Of integers: the values that can occur.
  std::optional<ValueRange> range = {};
  // Of ids: the tokens that they stand for.
  std::optional<Vocabulary> vocabulary = {};
  // Of audio: samples a second. Otherwise 0.
  int rate = 0;
  // Whether a record's values differ from epoch to epoch.
  bool random = false;
  // Stands for the random draws that cropped, flipped or stretched it, or is 0
  // if none did. Two fields line up, place by place, only if theirs are equal.
  uint64_t draw = 0;
  // Of batches: what its padding and its filler rows hold. Without one, padding
  // is zeros, and filler rows are copies.
  std::optional<double> pad_value = {};
  // How it was made: "a file", if it was decoded from one, and then each op
  // that it has passed, but for random ones. A trainer compares it with its
  // model's.
  std::vector<std::string> preprocessing = {};

  int rank() const { return static_cast<int>(axes.size()); }

  // Ok if the field has this type and these extents. kAny accepts any axis; a
  // number needs a fixed one.
  absl::Status Expect(DType wanted_dtype, const Shape& wanted_extents) const;

  // "mel: f32[batch<=64, frames<=1998, 80]", or without the name if it has
  // none.
  std::string ToString() const;
};

// How the rows of one batch relate to those of the next.
enum class RowOrder : uint8_t {
  kInOrder,     // The same in every epoch.
  kShuffled,    // Drawn anew in every epoch.
  kContinuing,  // Row i continues row i of the last batch.
};

// The axes that Pack makes: a row's steps, and the records in it.
struct PackedAxes {
  Axis steps;
  Axis segments;
};

// What is known of a dataset's records or batches, without loading any.
struct Spec {
  std::vector<FieldSpec> fields = {};
  // Whether the first axis of every field counts a batch's rows.
  bool batched = false;
  RowOrder row_order = RowOrder::kInOrder;
  // Whether padding comes before a row's values, along each axis with lengths.
  bool pad_left = false;
  // Padded lengths that are not fixed are multiples of this.
  int64_t pad_to_multiple = 1;
  // Set if each row holds several records.
  std::optional<PackedAxes> packed = {};

  // The position in `fields`. The error lists the fields that there are.
  absl::StatusOr<int> IndexOf(std::string_view name) const;
  absl::StatusOr<FieldSpec> Find(std::string_view name) const;

  // One line for each field.
  std::string ToString() const;
};

std::ostream& operator<<(std::ostream& out, const ValueRange& range);
std::ostream& operator<<(std::ostream& out, const FieldSpec& field);
std::ostream& operator<<(std::ostream& out, const Spec& spec);

}  // namespace shapeline
