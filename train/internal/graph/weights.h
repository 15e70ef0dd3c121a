// Sharing and freezing the weights of a graph's layers. See Model.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/graph/graph.h"

namespace shapeline::nn::internal {

absl::Status ShareWeights(Graph& graph, const Value& value, const Value& owner);

absl::StatusOr<Value> Reapply(Graph& graph, const Value& output,
                              const Value& input, const Value& new_input,
                              const Where& where);

absl::Status Freeze(Graph& graph, const Value& value, bool with_ancestors);

// As ", shares weights with dense0, frozen", or empty if it does neither.
std::string DescribeWeights(const Graph& graph, int node);

}  // namespace shapeline::nn::internal
