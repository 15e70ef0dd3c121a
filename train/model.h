#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/diagram.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/where.h"
#include "shapeline/train/layers.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {
namespace internal {
struct Graph;
}

// An input of a Model, or the output of one of its layers.
class Value {
 public:
  // A value of no model.
  Value() = default;

  // Its first axis counts rows. It has no axes if the model has an error.
  const FieldSpec& spec() const { return spec_; }

 private:
  friend struct internal::Graph;

  uint64_t graph_ = 0;
  int node_ = 0;
  FieldSpec spec_;
};

struct MinimizeOptions {
  // Its factor in the sum of the model's losses.
  double weight = 1;
  // With several losses, it prefixes this one's metrics, as in "tags/accuracy".
  // By default it is the target's name.
  std::string name = {};
  // A field of the batch that says how much each part of the output counts. The
  // loss and its metrics become weighted means, and 0 leaves a part out. It is
  // bool, or numbers of 0 or more, with one for each row, for each step or
  // pixel, or, where the loss is a mean over numbers, for each number.
  std::string mask = {};
};

// A static graph of layers that ends in one loss or more:
//
//   Model model(loader.spec());
//   Value hidden = model.Apply(Gru({.units = 128}), model.Input("features"));
//   Value logits = model.Apply(Dense({.units = 19}), hidden);
//   model.Minimize(CrossEntropy(), logits, model.Input("labels"));
//
// It holds no weights; a Trainer does. It carries its first error, which later
// calls and Trainer::Create pass on.
//
// Of the spec it keeps types, ranks, widths, ranges and vocabularies. It runs
// on any batch that agrees in those, whatever its rows and lengths, and a row's
// result never depends on padding or on other rows.
class Model {
 public:
  // `spec` must be batched.
  explicit Model(const Spec& spec, Where where = Where::current());
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  const absl::Status& status() const { return status_; }

  // A field of the batch: f32, or integer ids with a range. After the rows come
  // up to two axes of any lengths and, for most layers, a fixed width of f32.
  Value Input(std::string_view field, Where where = Where::current());

  Value Apply(const LayerPtr& layer, const Value& input,
              Where where = Where::current());
  Value Apply(const LayerPtr& layer, absl::Span<const Value> inputs,
              Where where = Where::current());

  // Each Apply makes new weights. After this call the layer that gave `value`
  // uses those of the layer that gave `owner` instead: all that have the same
  // name, which must also have the same shape. So a Dense layer is tied to an
  // Embedding's "weight", and keeps its own "bias". A shared weight is saved
  // once, under the owner's name.
  void ShareWeights(const Value& value, const Value& owner,
                    Where where = Where::current());

  // Applies the layers that lead from `input` to `output` to `new_input` as
  // well, with shared weights, as the branches of a Siamese network do. The
  // second use of the layer "gru0" is named "gru0_2".
  Value Reapply(const Value& output, const Value& input, const Value& new_input,
                Where where = Where::current());

  // Training leaves the weights of the layer that gave `value` as they are, in
  // all layers that share them. Dropout in it still acts.
  void Freeze(const Value& value, Where where = Where::current());
  // The same for that layer and all that it follows from.
  void FreezeUpTo(const Value& value, Where where = Where::current());

  // Adds a loss. Every weight must lead to the `output` of one, and only frozen
  // weights may lead to a `target`.
  void Minimize(const LossPtr& loss, const Value& output, const Value& target,
                const MinimizeOptions& options = {},
                Where where = Where::current());

  // The `output` of the first call of Minimize.
  Value output() const;

  // The layer or input that Explain lists under this name.
  absl::StatusOr<Value> Find(std::string_view name) const;

  // How many numbers the weights hold, counting shared ones once, and how many
  // of them are not frozen.
  int64_t parameters() const;
  int64_t trainable_parameters() const;

  // Every input, layer and loss with its spec and parameter count, and that as
  // text.
  Diagram diagram() const;
  std::string Explain() const { return diagram().ToString(); }

 private:
  friend class Trainer;

  absl::Status status_;
  std::unique_ptr<internal::Graph> graph_;
};

}  // namespace shapeline::nn
