// A WAV header that gives 24 bits a sample in 4 bytes does not say which three
// hold them. ALSA's S24_LE uses the low ones, which libsndfile misreads.
#pragma once

#include <memory>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// Shows such a file as one of 32 bits, and any other as it is. It refuses one
// whose samples fit both layouts, or none.
absl::StatusOr<std::unique_ptr<ByteSource>> Align24BitSamples(
    std::unique_ptr<ByteSource> bytes);

}  // namespace shapeline::internal
