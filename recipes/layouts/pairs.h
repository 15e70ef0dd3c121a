// Layouts in which several files make a record, and are paired by name.
#pragma once

#include <cstdint>
#include <string>

#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// Each file in `field` has a text file, whose path is in "text". The two lie
// side by side, or in two folders.
Layout WithTextFiles(const std::string& field);

// In the next three, a word in a folder's or a file's name gives its field.

// "features" and "labels".
Layout FeaturesAndLabels();

// "clean", and each other track under its own name.
Layout CleanAndNoisy();

// "hr" and "lr". With a `scale` of 0, the images give it.
Layout LargeAndSmall(int64_t scale);

}  // namespace shapeline::recipes
