// Showing what a recipe made of its corpus.
#pragma once

#include <cstddef>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/cli/commands.h"

namespace shapeline::cli {

// Rows of a heading and a line. A row with no heading goes on with the last.
std::vector<std::pair<std::string, std::string>> UnderstoodFacts(
    const recipes::Understanding& understood, size_t most_classes);

void PrintUnderstood(const recipes::Understanding& understood,
                     std::ostream& out);

Json UnderstoodJson(const recipes::Understanding& understood);

}  // namespace shapeline::cli
