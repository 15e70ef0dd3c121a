// What Zip and Join have in common.
#pragma once

#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline::internal {

inline constexpr char kPartnersDropped[] = "partners of bad records dropped";

// The spec rule: the fields of all inputs, side by side.
absl::Status PairSpecs(Node& node);

// Gives each position of an order that is never drawn an id of its own, so that
// the order becomes the identity.
Records NumberByPosition(Opening& opening, Records records);

}  // namespace shapeline::internal
