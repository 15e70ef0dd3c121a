#pragma once

#include <memory>

#include "shapeline/io/internal/audio/audio_decoder.h"
#include "shapeline/io/internal/audio/audio_track.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// FFmpeg reads only `bytes`, which end where the track's container does, and
// only as that container. The priming and the padding that the file states are
// left out. `track` too must outlive the decoder.
absl::StatusOr<std::unique_ptr<AudioDecoder>> OpenFfmpegDecoder(
    ByteSource& bytes, const AudioTrack& track);

}  // namespace shapeline::internal
