// Small corpora for tests. A failure throws, which fails the test.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "shapeline/pipeline/float16.h"
#include "shapeline/pipeline/shape.h"

namespace shapeline::testing {

struct WavOptions {
  int rate = 16000;
  int channels = 1;
};

struct NpyOptions {
  bool fortran_order = false;
};

// The bytes of some numbers, in this machine's order.
template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  if constexpr (std::is_same_v<T, bool>) {
    return {values.begin(), values.end()};
  } else {
    return {reinterpret_cast<const char*>(values.data()),
            values.size() * sizeof(T)};
  }
}

// An .npy file of NumPy's `type`, as "<f4". Nothing is checked.
std::string NpyBytes(std::string_view type, const Shape& shape,
                     std::string_view values, const NpyOptions& options = {});

// A tar archive of these names and contents, in this order.
std::string TarBytes(
    const std::vector<std::pair<std::string, std::string>>& members);

// A fresh folder, removed with this object. Names are relative to it, and their
// parent folders are made as needed.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const;

  // These return the file's path.
  std::string Write(std::string_view name, std::string_view bytes) const;
  // 16-bit, so multiples of 1/32768 in [-1, 1) are exact. Channels interleave.
  std::string WriteWav(std::string_view name, const std::vector<float>& samples,
                       const WavOptions& options = {}) const;
  // `shape` is the height, the width and 1 to 4 channels.
  std::string WritePng(std::string_view name, const Shape& shape,
                       const std::vector<uint8_t>& pixels) const;
  template <typename T>
  std::string WriteNpy(std::string_view name, const Shape& shape,
                       const std::vector<T>& values) const {
    static_assert(!std::is_same_v<T, BFloat16>, ".npy has no type for bf16.");
    const std::string kind =
        std::is_same_v<T, bool>                                     ? "|b"
        : std::is_floating_point_v<T> || std::is_same_v<T, Float16> ? "=f"
        : std::is_signed_v<T>                                       ? "=i"
                                                                    : "=u";
    return Write(name, NpyBytes(kind + std::to_string(sizeof(T)), shape,
                                BytesOf(values)));
  }

  std::string Read(std::string_view name) const;

 private:
  std::string path_;
};

// A sine of amplitude 0.5.
std::vector<float> Tone(double hertz, int samples, int rate = 16000);

}  // namespace shapeline::testing
