#pragma once

#include "shapeline/ops/statistics.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

// f32[..., features] -> the same, as (x - mean) / stddev. A feature whose
// deviation is 0 is only centred. The statistics are fitted, or given:
//
//   Standardize({.mean = {0.485, 0.456, 0.406},
//                .stddev = {0.229, 0.224, 0.225}});
OpPtr Standardize(Statistics statistics);

}  // namespace shapeline
