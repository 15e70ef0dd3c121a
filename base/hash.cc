#include "shapeline/base/hash.h"

#include "shapeline/base/hash128.h"

// Compiled in, so that users need not link it.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace shapeline::internal {

uint64_t HashBytes(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

Hash128 HashBytes128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace shapeline::internal
