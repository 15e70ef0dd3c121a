#include "shapeline/base/hash.h"

// Compiled in, so that users need not link it.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace shapeline::internal {

uint64_t HashBytes(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace shapeline::internal
