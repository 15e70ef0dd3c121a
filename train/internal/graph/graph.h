#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/internal/graph/loss.h"
#include "shapeline/train/model.h"

namespace shapeline::nn::internal {

// A layer's use of a weight. All uses of one agree in all of this.
struct Weight : WeightSpec {
  // The node under whose name it is stored.
  int owner = 0;
  bool frozen = false;
};

// An input, or one application of a layer.
struct Node {
  int index = 0;  // In the graph.
  // Named after the field or the layer. Its bounds are for printing alone.
  FieldSpec spec = {};
  LayerPtr layer = {};  // Null for an input.
  std::vector<int> inputs = {};
  // Those of `inputs`, as the layer sees them.
  std::vector<FieldSpec> input_specs = {};
  std::vector<Weight> weights = {};
  // As "Dense(units=10) at train.cc:12", and as "dense".
  std::string label = {};
  std::string kind = {};
  // The layer that Model::Reapply made it from.
  std::optional<int> copy_of = {};
  // Set if it is a loss's mask: how many step axes that has.
  std::optional<int> mask_step_axes = {};

  // Of the weights that it owns.
  int64_t parameters() const;
  // Whether it has a weight that is not frozen.
  bool learns() const;
  int64_t state_width() const { return layer ? layer->StateWidth() : 0; }
};

// One call of Model::Minimize.
struct Objective {
  LossPtr loss = {};
  int output = 0;
  int target = 0;
  std::optional<int> mask = {};
  MinimizeOptions options = {};
  std::string label = {};
};

// Two nodes whose true lengths must be equal in every row.
struct Match {
  std::string_view label;  // Of the layer or the loss that needs it.
  int a = 0;
  int b = 0;
};

// What a Model is made of. Errors name the user's line.
struct Graph {
  explicit Graph(Spec batches);

  absl::StatusOr<Value> AddInput(std::string_view field, const Where& where);
  absl::StatusOr<Value> AddLayer(const LayerPtr& layer,
                                 absl::Span<const Value> inputs,
                                 const Where& where,
                                 std::optional<int> copy_of = {});
  absl::Status AddLoss(const LossPtr& loss, const Value& output,
                       const Value& target, const MinimizeOptions& options,
                       const Where& where);

  // Ok if there are losses, and they have weights to train and reach them all.
  absl::Status CheckTrainable() const;

  int64_t trainable_parameters() const;

  Value ValueOf(int node) const;
  absl::StatusOr<int> NodeOf(const Value& value) const;

  // `roots` and all that they follow from, inputs first. The order comes from
  // the structure, not from the order in which nodes were added.
  std::vector<int> Ancestry(absl::Span<const int> roots) const;
  // The same of the losses' outputs, targets and masks.
  std::vector<int> LossOrder() const;
  // That, and then all other nodes.
  std::vector<int> NamingOrder() const;

  // What these nodes need, and with `losses` what the objectives do.
  std::vector<Match> Matches(absl::Span<const int> order, bool losses) const;

  // Whether no weight depends on the width of this input.
  bool TakesAnyWidth(int input) const;

  std::string NameOf(const Objective& objective) const;
  // As "CrossEntropy of dense0 against label".
  std::string Describe(const Objective& objective) const;

  uint64_t id;
  Spec spec;
  std::vector<Node> nodes;
  std::vector<Objective> objectives;
};

}  // namespace shapeline::nn::internal
