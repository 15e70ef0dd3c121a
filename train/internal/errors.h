// The pipeline's helpers for messages, under this folder's namespace.
#pragma once

#include "shapeline/base/errors.h"  // IWYU pragma: export
#include "shapeline/pipeline/internal/interface/trainer.h"

namespace shapeline::nn::internal {

using shapeline::internal::BadData;
using shapeline::internal::Cat;
using shapeline::internal::Guard;
using shapeline::internal::Invalid;
using shapeline::internal::Join;
using shapeline::internal::Label;
using shapeline::internal::Quote;
using shapeline::internal::WithContext;

}  // namespace shapeline::nn::internal
