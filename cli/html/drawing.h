#pragma once

#include "shapeline/cli/html/markup.h"
#include "shapeline/pipeline/diagram.h"

namespace shapeline::cli {

// A column of boxes. An arrow from the box above goes straight down, and any
// other runs down the left margin.
Html Draw(const Diagram& diagram);

}  // namespace shapeline::cli
