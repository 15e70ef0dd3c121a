// For LD_PRELOAD: each open, stat and pread below $SLOW_FOLDER takes 5 ms more,
// as on a network disk.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

std::array<std::atomic<bool>, 1 << 16> slow_files;

bool IsSlow(std::string_view path) {
  static const char* const folder = std::getenv("SLOW_FOLDER");
  return folder != nullptr && path.starts_with(folder);
}

template <typename Result, typename... Arguments>
Result Forward(const char* name, bool slow, Arguments... arguments) {
  if (slow) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(
      arguments...);
}

std::atomic<bool>& SlowFile(int file) {
  return slow_files[static_cast<unsigned>(file) % slow_files.size()];
}

}  // namespace

// The labels keep these apart from the C library's own declarations.
int SlowOpen(const char* path, int flags, int mode) asm("open");
int SlowStat(const char* path, void* info) asm("stat");
int64_t SlowRead(int file, void* out, size_t size, int64_t at) asm("pread");

int SlowOpen(const char* path, int flags, int mode) {
  const int file = Forward<int>("open", IsSlow(path), path, flags, mode);
  SlowFile(file) = IsSlow(path);
  return file;
}

int SlowStat(const char* path, void* info) {
  return Forward<int>("stat", IsSlow(path), path, info);
}

int64_t SlowRead(int file, void* out, size_t size, int64_t at) {
  return Forward<int64_t>("pread", SlowFile(file), file, out, size, at);
}
