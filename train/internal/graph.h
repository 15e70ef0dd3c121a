#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/layer.h"
#include "shapeline/train/internal/loss.h"
#include "shapeline/train/model.h"

namespace shapeline::nn::internal {

// An input, or one application of a layer.
struct Node {
  // Named after the field or the layer. Its bounds are for printing alone.
  FieldSpec spec = {};
  LayerPtr layer = {};  // Null for an input.
  std::vector<int> inputs = {};
  std::vector<WeightSpec> weights = {};
  // As "Dense(units=10) at train.cc:12".
  std::string label = {};

  int64_t parameters() const;
};

// What a Model is made of. Errors name the user's line.
struct Graph {
  explicit Graph(Spec batches);

  absl::StatusOr<Value> AddInput(std::string_view field,
                                 const std::source_location& where);
  absl::StatusOr<Value> AddLayer(const LayerPtr& layer,
                                 absl::Span<const Value> inputs,
                                 const std::source_location& where);
  absl::Status SetLoss(const LossPtr& new_loss, const Value& new_output,
                       const Value& new_target,
                       const std::source_location& where);

  // Ok if there is a loss, and it has weights to train and reaches them all.
  absl::Status CheckTrainable() const;

  Value ValueOf(int node) const;
  absl::StatusOr<int> NodeOf(const Value& value) const;

  // `roots` and all that they follow from, inputs first. The order comes from
  // the structure, not from the order in which nodes were added.
  std::vector<int> Ancestry(absl::Span<const int> roots) const;

  // Whether the specs alone show that output and target are equally long.
  bool LengthsAreProven() const;

  uint64_t id;
  Spec spec;
  std::vector<Node> nodes;

  LossPtr loss;
  std::string loss_label;
  int output = 0;
  int target = 0;
};

}  // namespace shapeline::nn::internal
