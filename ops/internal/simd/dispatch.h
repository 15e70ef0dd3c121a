// All vector code is written with Highway. A source that has some includes this
// header first, and is then compiled once for each instruction set below; the
// best that the processor has is chosen at run time.
//
// Every instruction set must give the same bits, so a kernel neither fuses nor
// reorders float arithmetic by the vector's width. HWY_SCALAR, the fallback,
// has vectors of one lane and no shuffles.
#pragma once

#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include "shapeline/base/fast_paths.h"

// The version of an HWY_EXPORT function to call.
#define SL_DISPATCH(function)                          \
  (FastPathsEnabled() ? HWY_DYNAMIC_DISPATCH(function) \
                      : HWY_STATIC_DISPATCH(function))
