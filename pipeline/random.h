#pragma once

#include <array>
#include <cstdint>

namespace shapeline {

// The draws of one stage for one record. They are a pure function of seed,
// epoch, stage, key and occurrence, whatever the threads, ranks or standard
// library: the generator is Philox4x64-10 (Salmon and others, 2011). It is
// deliberately no UniformRandomBitGenerator, since the std:: distributions
// differ between standard libraries.
class Random {
 public:
  // Equal arguments give equal draws.
  explicit Random(uint64_t seed, std::array<uint64_t, 4> stream = {})
      : seed_(seed), stream_(stream) {}

  uint64_t Bits();

  // Uniform in [0, end). Requires end > 0.
  int64_t Below(int64_t end);

  // Uniform in [low, high).
  double Uniform(double low = 0, double high = 1);

  // Normal, with mean 0 and variance 1.
  double Normal();

 private:
  uint64_t seed_;
  std::array<uint64_t, 4> stream_;
  std::array<uint64_t, 4> block_ = {};
  uint64_t drawn_ = 0;
};

}  // namespace shapeline
