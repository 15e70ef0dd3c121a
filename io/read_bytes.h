#pragma once

#include "shapeline/pipeline/op.h"

namespace shapeline {

// path: string[] -> u8[bytes], the whole file as it is, wherever it lies: for a
// decoder of your own, or to Cache files before they are decoded.
OpPtr ReadBytes();

}  // namespace shapeline
