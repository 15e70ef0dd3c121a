#pragma once

#include <malloc.h>

#include <fstream>
#include <string>

namespace shapeline::benchmarks {

// "VmRSS:" is the resident memory, and "VmHWM:" its peak.
inline double StatusBytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

// The peak of resident memory since its construction, above what was there.
class PeakMemory {
 public:
  PeakMemory() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;
    before_ = StatusBytes("VmRSS:");
  }

  double bytes() const { return StatusBytes("VmHWM:") - before_; }

 private:
  double before_;
};

}  // namespace shapeline::benchmarks
