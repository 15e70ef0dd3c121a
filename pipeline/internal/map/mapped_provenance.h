#pragma once

#include <memory>

#include "shapeline/pipeline/internal/map/mapping.h"

namespace shapeline::internal {

ProvenancePtr MappedProvenance(std::shared_ptr<const Mapping> mapping,
                               int output);

}  // namespace shapeline::internal
