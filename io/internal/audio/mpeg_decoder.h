// libsndfile decodes MPEG audio with libmpg123 too, but lets it write to
// stderr, and stops at a length that it has guessed.
#pragma once

#include <memory>

#include "shapeline/io/internal/audio/audio_decoder.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// It leaves out the delay and the padding that a LAME tag states.
absl::StatusOr<std::unique_ptr<AudioDecoder>> OpenMpegDecoder(
    ByteSource& bytes);

}  // namespace shapeline::internal
