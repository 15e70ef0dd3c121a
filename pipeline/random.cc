#include "shapeline/pipeline/random.h"

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/numeric/int128.h"

namespace shapeline {

uint64_t Random::Bits() {
  const uint64_t word = drawn_ % block_.size();
  if (word == 0) {
    const philox4x64_ctr_t counter = {
        {drawn_ / block_.size(), stream_[1], stream_[2], stream_[3]}};
    const philox4x64_key_t key = {{seed_, stream_[0]}};
    const philox4x64_ctr_t bits = philox4x64(counter, key);
    std::copy(bits.begin(), bits.end(), block_.begin());
  }
  ++drawn_;
  return block_[word];
}

int64_t Random::Below(int64_t end) {
  // The bias of scaling is at most end / 2^64.
  return static_cast<int64_t>(
      absl::Uint128High64(absl::uint128(Bits()) * static_cast<uint64_t>(end)));
}

double Random::Uniform(double low, double high) {
  return low + (high - low) * (static_cast<double>(Bits() >> 11) * 0x1p-53);
}

double Random::Normal() {
  // Box and Muller (1958). Two statements fix the order of the draws.
  const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
  return radius * std::cos(2 * std::numbers::pi * Uniform());
}

}  // namespace shapeline
