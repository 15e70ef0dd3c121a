// Recipes wait for no file on its own, and ask nothing about it twice.
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "shapeline/recipes/recipe.h"
#include "shapeline/storage/file_system.h"
#include "tests/data_test_util.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

// The local disk, with a delay in each call.
class SlowDisk final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string& path) override {
    Wait("");
    return LocalFileSystem()->Open(path);
  }
  absl::StatusOr<FileInfo> Stat(const std::string& path,
                                const std::stop_token& stop) override {
    Wait(path.ends_with(".wav") ? "stat " + path : "");
    return LocalFileSystem()->Stat(path, stop);
  }
  absl::StatusOr<FolderListing> List(const std::string& folder,
                                     const std::stop_token& stop) override {
    Wait("list " + folder);
    return LocalFileSystem()->List(folder, stop);
  }

  // Calls that began while no other was waiting.
  int serial_calls() const { return serial_calls_; }
  Strings Repeated() const {
    Strings repeated;
    for (const auto& [call, count] : calls_) {
      if (!call.empty() && count > 1) repeated.push_back(call);
    }
    return repeated;
  }

 private:
  void Wait(const std::string& call) {
    if (waiting_++ == 0) ++serial_calls_;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    --waiting_;
    const std::lock_guard lock(mutex_);
    ++calls_[call];
  }

  std::atomic<int> waiting_ = 0;
  std::atomic<int> serial_calls_ = 0;
  std::mutex mutex_;
  std::map<std::string, int> calls_;
};

TEST(SlowStorage, RecipesMakeNoSerialCallForEachFile) {
  constexpr int kFiles = 200;
  const TempFolder folder;
  for (int i = 0; i < kFiles; ++i) {
    const std::vector<float> tone = Tone(300, 400);
    folder.WriteWav(absl::StrCat("names/", i % 2, "_", i, ".wav"), tone);
    folder.WriteWav(absl::StrCat("files/", i, ".wav"), tone);
    folder.Write(absl::StrCat("files/", i, ".cls"), std::to_string(i % 2));
    folder.WriteWav(absl::StrCat("chapters/", i, "/a", i, ".wav"), tone);
    folder.Write(absl::StrCat("chapters/", i, "/", i, ".trans.txt"),
                 absl::StrCat("a", i, " word\n"));
  }
  const std::pair<recipes::Recipe, const char*> jobs[] = {
      {recipes::Classify(), "names"},
      {recipes::Classify(), "files"},
      {recipes::Tts(), "chapters"}};
  for (const auto& [recipe, data] : jobs) {
    const auto disk = std::make_shared<SlowDisk>();
    const LoaderOptions options = {
        .threads = 2,
        .index_cache = folder / "index",
        .storage = {.file_systems = {{"", disk}},
                    .listing_cache = ListingCache()}};
    const recipes::Data made =
        Unwrap(recipe.make_data({.data = folder / data, .loader = options}));
    EXPECT_THAT(made.train.Open(options), IsOk());
    EXPECT_THAT(made.test.Open(options), IsOk());
    EXPECT_LT(disk->serial_calls(), kFiles / 2) << data;
    EXPECT_THAT(disk->Repeated(), ::testing::IsEmpty()) << data;
  }
}

}  // namespace
}  // namespace shapeline::testing
