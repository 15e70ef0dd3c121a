#include "shapeline/pipeline/internal/interface/trainer.h"

#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {

uint64_t AxisIdentity(const Axis& axis) { return AxisAccess::Identity(axis); }
bool HasRandomLength(const Axis& axis) { return AxisAccess::Drawn(axis); }
bool HasDeferredLength(const Axis& axis) { return AxisAccess::Late(axis); }

}  // namespace shapeline::internal
