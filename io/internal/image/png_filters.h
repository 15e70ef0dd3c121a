#pragma once

#include <cstdint>

namespace shapeline::internal {

// How far UnfilterPngRow may read and write beyond the end of a row.
inline constexpr int64_t kPngRowSlack = 16;

// Undoes a filter on the first `bytes` of a row, whose pixels have at most 8
// bytes. Requires a little-endian processor. False if PNG has no such filter.
bool UnfilterPngRow(int filter, const uint8_t* in, const uint8_t* above,
                    int64_t bytes, int64_t pixel_bytes, uint8_t* out);

}  // namespace shapeline::internal
