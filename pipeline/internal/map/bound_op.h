#pragma once

#include <array>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/internal/graph/spec_rules.h"
#include "shapeline/pipeline/internal/records/scratch.h"
#include "shapeline/pipeline/internal/records/value_range.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

using Shapes = absl::InlinedVector<Shape, 2>;

// An op together with the fields that it reads and writes. It applies the spec
// rule and the extents rule.
class BoundOp {
 public:
  // Also changes `spec` to the one after the op. `planned` is false for a
  // stream, where a measured op may read what is random.
  static absl::StatusOr<std::shared_ptr<const BoundOp>> Bind(
      OpPtr op, const Fields& fields, const Fields& into, Spec& spec,
      bool planned = true);

  const Op& op() const { return *op_; }
  // Without `opens_path` if the file comes as bytes.
  const OpTraits& traits() const { return traits_; }
  // Whether input 0 is a file, as a path or as bytes.
  bool reads_file() const { return reads_file_; }
  const std::vector<FieldSpec>& inputs() const { return inputs_; }
  const std::vector<FieldSpec>& outputs() const { return outputs_; }

  // Positions in the spec before and after.
  const std::vector<int>& input_fields() const { return input_fields_; }
  const std::vector<int>& output_fields() const { return output_fields_; }

  // How many output axes follow from no input axis.
  int free_axes() const { return free_axes_; }

  // Whether some output extent depends on the inputs' extents.
  bool reads_extents() const { return reads_extents_; }

  // Whether Op::Extents is called.
  bool has_rule() const {
    return traits_.sizing == Sizing::kRule && (free_axes_ > 0 || draws_);
  }

  // Op::Check. It gives false for a record that the op drops.
  absl::StatusOr<bool> Keeps(absl::Span<const Shape> inputs,
                             Counts& counts) const;

  // Works out the outputs' extents. Free axes come from `measured`, if given.
  // Those that only the kernel can tell are kAny for Purpose::kLoad.
  absl::Status Extents(Purpose purpose, absl::Span<const Shape> inputs,
                       const int64_t* measured, const Random& draws,
                       Shapes& outputs) const;

  // Checks extents against the spec, and against `planned` where that is known.
  absl::Status CheckExtents(int output, const Shape& planned,
                            const Shape& found) const;

  // Writes the extents of the free axes.
  void ListFree(const Shapes& outputs, absl::Span<int64_t> measured) const;

 private:
  // Where the extent of an output axis comes from.
  struct Origin {
    enum Kind : uint8_t { kFixed, kSame, kDerived, kDrawn, kFree };
    Kind kind = kFixed;
    int input = 0;
    int axis = 0;
  };

  absl::Status RefuseRandomMeasurement() const;
  Origin FindOrigin(const Axis& axis) const;
  absl::Status SettleOutputs();
  void PassOnDraws();
  void PassOnPreprocessing();
  absl::Status NameOutputs(const Fields& into, Spec& spec);

  OpPtr op_;
  OpTraits traits_;
  bool planned_ = true;
  bool reads_file_ = false;
  std::vector<FieldSpec> inputs_;
  std::vector<FieldSpec> outputs_;
  std::vector<int> input_fields_;
  std::vector<int> output_fields_;
  std::vector<std::array<Origin, kMaxRank>> origins_;
  int free_axes_ = 0;
  bool reads_extents_ = false;
  bool draws_ = false;
};

}  // namespace shapeline::internal
