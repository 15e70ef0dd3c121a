// How a stage is written: a function that checks its inputs' specs, and leaves
// behind another that opens it. stages/shuffle.cc is a short example.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/base/errors.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/internal/graph/display.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/records/records.h"

namespace shapeline::internal {

using NodePtr = std::shared_ptr<const Node>;

inline constexpr char kFilteredOut[] = "records filtered out";

// What Build knows of a dataset beyond its spec.
struct Lineage {
  // Equal for datasets whose records are drawn in one order; 0 if none is
  // drawn.
  uint64_t drawn_order = 0;
  // Whether epochs differ in which records they hold.
  bool sampled = false;
  // Whether it depends on a user's code that has no version.
  bool unversioned = false;
};

// One stage of the graph, immutable once built.
struct Node {
  static const NodePtr& Of(const Dataset& dataset) { return dataset.node_; }

  std::string description;
  std::string label;  // With the user's line.
  // From the structure of the graph alone. It seeds the stage's draws.
  uint64_t id = 0;
  // Where its function is written, if it has one. Only the index cache uses it.
  uint64_t location = 0;
  std::vector<NodePtr> inputs;
  Spec spec;
  Lineage lineage;
  std::function<absl::StatusOr<Records>(Opening&)> open;

  // Makes the order unlike that of any other node.
  void DrawOrder();

  // For a stage that changes the order in a way that `how` tells.
  void Reorder(std::string_view how);
};

struct StageInfo {
  std::string description = {};
  // What stands for the description in fingerprints, if that holds a path.
  std::string identity = {};
  bool accepts_batches = false;
};

// Builds a stage. `build` gets a node with its first input's spec and lineage,
// and an `open` that passes that input on. Errors of inputs come first, and the
// stage's label goes before those of `build` and `open`.
Dataset AddStage(const StageInfo& info, const Where& where,
                 const std::vector<Dataset>& inputs,
                 absl::FunctionRef<absl::Status(Node&)> build);

// The error of a stage that cannot follow one that batches.
absl::Status RefuseBatches();

// The positions of the named fields, of which none may appear twice.
absl::StatusOr<std::vector<int>> IndicesOf(const Spec& spec,
                                           const Fields& fields);

// Appends the fields of another branch, refusing a name that is taken.
absl::Status AddFields(Spec& spec, const std::vector<FieldSpec>& fields);

// Refuses an axis whose length is only known once a record loads.
absl::Status RequirePlanned(const FieldSpec& field, int axis);

}  // namespace shapeline::internal
