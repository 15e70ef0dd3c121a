// How a stage is written: a function that checks its inputs' specs, and leaves
// behind another that opens it. stages/shuffle.cc is a short example.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/base/errors.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/internal/graph/display.h"
#include "shapeline/pipeline/internal/graph/identity.h"
#include "shapeline/pipeline/internal/graph/lineage.h"
#include "shapeline/pipeline/internal/graph/spec_rules.h"
#include "shapeline/pipeline/internal/graph/stage_names.h"
#include "shapeline/pipeline/internal/records/records.h"

namespace shapeline::internal {

class OpenContext;

using NodePtr = std::shared_ptr<const Node>;

// One stage of the graph, immutable once built.
struct Node {
  static const NodePtr& Of(const Dataset& dataset) { return dataset.node_; }

  std::string display;
  std::string label;  // That, with the user's line.
  StageIdentity identity;
  uint64_t id = 0;  // Its StageId.
  std::vector<NodePtr> inputs;
  Spec spec;
  Lineage lineage;
  std::function<absl::StatusOr<Records>(OpenContext&)> open;

  // Random Maps of equal id whose results meet in this stage's records.
  std::vector<std::pair<const Node*, const Node*>> twin_maps;
  // Whether an input with the same name, which nothing else uses, is left
  // unopened: `open` gets that input's inputs in its place.
  bool flattens = false;
  // Where this stage and all before it keep results on disk, if they do.
  std::string cache_folder;
};

struct StageInfo {
  // For messages and diagrams. It may be reworded freely.
  std::string display = {};
  StageIdentity identity = {};
  bool accepts_batches = false;
};

// Builds a stage. `build` gets a node with its first input's spec and lineage.
// If it sets no `open`, the stage passes that input's records on. Errors of
// inputs come first, and the stage's label goes before those of `build` and
// `open`.
Dataset AddStage(const StageInfo& info, const Where& where,
                 const std::vector<Dataset>& inputs,
                 absl::FunctionRef<absl::Status(Node&)> build);

// Each stage of a graph once, inputs first and from left to right.
std::vector<const Node*> ListStages(const Node& root);

}  // namespace shapeline::internal
