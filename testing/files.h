// Small corpora for tests. A failure throws, which fails the test.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shapeline::testing {

struct WavOptions {
  int rate = 16000;
  int channels = 1;
};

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

  std::string Read(std::string_view name) const;

 private:
  std::string path_;
};

// A sine of amplitude 0.5.
std::vector<float> Tone(double hertz, int samples, int rate = 16000);

}  // namespace shapeline::testing
