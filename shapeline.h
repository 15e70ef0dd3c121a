// All of Shapeline but pipeline/eigen.h.
#pragma once

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/list_files.h"
#include "shapeline/ops/encode.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/resample.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/pipeline/stream.h"
#include "shapeline/train/trainer.h"
