// $SHAPELINE_FUZZ_TARGET chooses the target; without it the program lists them.
// If $SHAPELINE_FUZZ_SEEDS names a folder, the target's seeds are put there.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "shapeline/ops/crop.h"
#include "shapeline/pipeline/sources.h"
#include "tests/fuzz/target.h"

namespace shapeline::fuzz {
namespace {

void WriteSeeds(const Target& target, const std::string& folder) {
  int count = 0;
  for (const std::string& seed : target.seeds()) {
    std::ofstream(folder + "/seed-" + std::to_string(++count), std::ios::binary)
        << seed;
  }
}

const Target& ChosenTarget() {
  static const Target chosen = [] {
    const char* name = std::getenv("SHAPELINE_FUZZ_TARGET");
    for (const auto& group :
         {AudioTargets(), ImageTargets(), ArrayTargets(), TextTargets(),
          StoredTargets(), TokenTargets(), ArchiveTargets()}) {
      for (const Target& target : group) {
        if (name == nullptr) std::cout << target.name << '\n';
        if (name != nullptr && target.name == name) return target;
      }
    }
    if (name != nullptr) std::cerr << "There is no target " << name << ".\n";
    std::exit(name == nullptr ? 0 : 2);
  }();
  return chosen;
}

void RequireNoException(const std::string& error) {
  Require(error.find("exception: ") == std::string::npos, error);
}

}  // namespace

void Require(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "Broken promise: " << what << '\n';
  std::abort();
}

const std::string& FileOf(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  static const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  Require(ftruncate(descriptor, std::ssize(bytes)) == 0 &&
              pwrite(descriptor, bytes.data(), bytes.size(), 0) ==
                  std::ssize(bytes),
          "the input can be written");
  return path;
}

void LoadAll(const Dataset& data) {
  Require(data.status().ok(), data.status().ToString());
  absl::StatusOr<Loader> loader =
      data.Open({.threads = 1, .skip_bad = 1 << 20, .index_cache = ""});
  RequireNoException(loader.status().ToString());
  if (!loader.ok()) return;
  for (const absl::StatusOr<Batch>& batch : loader->NextEpoch()) {
    RequireNoException(batch.status().ToString());
  }
  for (const std::string& error : loader->report().skipped) {
    RequireNoException(error);
  }
}

void LoadMedia(const std::string& path, const OpPtr& decoder, bool crop) {
  const Dataset whole = FromVector(std::vector{path}).Map("value", decoder);
  LoadAll(crop ? whole.Map("value", CenterCrop({.length = 2})) : whole);
}

}  // namespace shapeline::fuzz

// libsndfile 1.2 does not free a Vorbis header that it refuses.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libvorbis.so";
}

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const shapeline::fuzz::Target& target = shapeline::fuzz::ChosenTarget();
  if (const char* folder = std::getenv("SHAPELINE_FUZZ_SEEDS")) {
    shapeline::fuzz::WriteSeeds(target, folder);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  // A message that quotes this word would pass for an exception's.
  if (input.find("exception") != std::string_view::npos) return -1;
  shapeline::fuzz::ChosenTarget().run(input);
  return 0;
}
