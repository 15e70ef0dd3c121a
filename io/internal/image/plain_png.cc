#include "shapeline/io/internal/image/plain_png.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "shapeline/io/internal/image/png_filters.h"
#include "shapeline/io/internal/image/png_stream.h"

namespace shapeline::internal {

bool PlainPng::Read(ByteSource& bytes, const Region& region,
                    ImageFile::TakeRow take) const {
  constexpr int64_t kBlockBytes = 256 << 10;
  const int64_t stored_bytes = 1 + width * pixel_bytes;  // With its filter.
  if (stored_bytes > INT32_MAX || std::endian::native != std::endian::little) {
    return false;
  }
  const int64_t bottom = region.top + region.height;
  const int64_t block_rows =
      std::clamp<int64_t>(kBlockBytes / stored_bytes, 1, bottom);
  const auto block = std::make_unique_for_overwrite<uint8_t[]>(
      block_rows * stored_bytes + kPngRowSlack);
  const int64_t wanted = (region.left + region.width) * pixel_bytes;
  std::vector<uint8_t> row(wanted + kPngRowSlack);
  std::vector<uint8_t> above(wanted + kPngRowSlack);
  const auto stream =
      std::make_unique<PngStream>(bytes, first_chunk, bottom == height);

  for (int64_t first = 0; first < bottom; first += block_rows) {
    const int64_t rows = std::min(block_rows, bottom - first);
    if (!stream->Read(block.get(), rows * stored_bytes)) return false;
    for (int64_t y = first; y < first + rows; ++y) {
      const uint8_t* stored = &block[(y - first) * stored_bytes];
      if (!UnfilterPngRow(stored[0], stored + 1, above.data(), wanted,
                          pixel_bytes, row.data())) {
        return false;
      }
      if (y >= region.top &&
          !take(y - region.top, &row[region.left * pixel_bytes]).ok()) {
        return false;
      }
      std::swap(row, above);
    }
  }
  return stream->Finish();
}

}  // namespace shapeline::internal
