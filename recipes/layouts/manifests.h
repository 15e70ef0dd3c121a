// The layout in which a list beside the files gives their labels or texts.
#pragma once

#include <string>

#include "shapeline/recipes/layouts/layout.h"
#include "shapeline/recipes/layouts/manifest_columns.h"

namespace shapeline::recipes {

// Its records have the two fields. `extensions` are those of the listed files.
Layout ListedInManifest(const ManifestFields& fields,
                        const Strings& extensions);

}  // namespace shapeline::recipes
