// What several frozen graphs start from. Like them, it must not change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shapeline/shapeline.h"

namespace shapeline::testing {

// Pseudo-random numbers in [0, end), from integer arithmetic alone.
inline std::vector<int32_t> Integers(int64_t count, uint32_t seed,
                                     uint32_t end) {
  std::vector<int32_t> numbers(count);
  uint32_t state = seed * 2654435761U + 1;
  for (int32_t& number : numbers) {
    state = state * 1664525U + 1013904223U;
    number = static_cast<int32_t>((state >> 8) % end);
  }
  return numbers;
}

// White noise in [-0.5, 0.5), which 16 bits hold exactly.
inline std::vector<float> Samples(int64_t count, uint32_t seed) {
  std::vector<float> samples;
  for (const int32_t number : Integers(count, seed, 32768)) {
    samples.push_back(static_cast<float>(number - 16384) / 32768);
  }
  return samples;
}

// "x": f32[4 to 26], with some equal lengths.
inline Dataset Floats(int count = 24, uint32_t seed = 0) {
  std::vector<std::vector<float>> records(count);
  for (int i = 0; i < count; ++i) {
    records[i] = Samples(4 + (i * i + 5 * i + seed) % 23, seed + i);
  }
  return FromVector(records, {.field = "x"});
}

// "ids": i32[3 to 19] in [0, 7).
inline Dataset Ids(int count = 24) {
  std::vector<std::vector<int32_t>> records(count);
  for (int i = 0; i < count; ++i) records[i] = Integers(3 + i * 7 % 17, i, 7);
  return FromVector(records, {.field = "ids"});
}

inline Dataset Audio(const std::string& pattern,
                     const std::string& field = "audio",
                     const DecodeAudioOptions& options = {.rate = 16000}) {
  return ListFiles(pattern, {.field = field}).Map(field, DecodeAudio(options));
}

inline Dataset Images(const std::string& pattern,
                      const DecodeImageOptions& options = {},
                      const std::string& field = "image") {
  return ListFiles(pattern, {.field = field}).Map(field, DecodeImage(options));
}

// Each call builds a new random Map, equal to the last.
inline Dataset Noisy(const Dataset& floats) {
  return floats.Map("x", AddNoise());
}

// A user's random op on f32[steps].
OpPtr RandomGain();

}  // namespace shapeline::testing
