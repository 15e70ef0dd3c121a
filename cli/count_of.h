#pragma once

#include "shapeline/recipes/layouts/names.h"

namespace shapeline::cli {

using recipes::CountOf;  // NOLINT(misc-unused-using-decls)

}  // namespace shapeline::cli
