// The commonest PNG files, read without libpng: the inflater is twice as fast,
// and filters are undone only as far to the right as a crop reaches. The pixels
// are the same bit for bit.
#pragma once

#include <cstdint>

#include "shapeline/io/internal/image/image_file.h"

namespace shapeline::internal {

// A PNG that is not interlaced, and whose pixels are whole bytes.
struct PlainPng {
  // As ImageFile::Read, but with the pixels as they are stored. False if `take`
  // fails, or the file is damaged or unusual; libpng must then judge it.
  bool Read(ByteSource& bytes, const Region& region,
            ImageFile::TakeRow take) const;

  int64_t first_chunk = 0;  // Where the first IDAT starts.
  int64_t height = 0;
  int64_t width = 0;
  int64_t pixel_bytes = 0;
};

}  // namespace shapeline::internal
