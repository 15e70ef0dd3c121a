// A cache folder that a release wrote must serve its graph in every later one.
#include <atomic>
#include <filesystem>

#include "shapeline/shapeline.h"
#include "shapeline/testing/testing.h"
#include "tests/stored/versions.h"

namespace shapeline::testing {
namespace {

// Strings, numbers and measurements.
Dataset EveryKindOfValue(std::atomic<int>& calls) {
  const auto shout = [&calls](std::string_view text) {
    ++calls;
    return std::string(text) + '!';
  };
  const auto codes = [&calls](std::string_view text) {
    ++calls;
    Array<int32_t, kAny, 2> rows({std::ssize(text), 2});
    for (int64_t i = 0; i < std::ssize(text); ++i) {
      rows(i, 1) = static_cast<uint8_t>(text[i]);
    }
    return rows;
  };
  return FromVector(std::vector<std::string>{"", "a", "two words"},
                    {.field = "text"})
      .Map("text", shout, {.name = "shout", .version = "1"})
      .Map("text", codes, {.into = "codes", .name = "codes", .version = "1"});
}

std::vector<PlainRecord> RowsIn(const Dataset& data) {
  Loader loader = Unwrap(data.Open({.threads = 1, .index_cache = ""}));
  return RowsOf(Unwrap(ReadEpoch(loader)));
}

void ExpectFolderToServe(const std::string& stored) {
  SCOPED_TRACE(stored);
  const TempFolder copy;  // A miss would add to it.
  std::filesystem::copy(stored, copy.path());
  std::atomic<int> calls = 0;
  const Dataset data = EveryKindOfValue(calls);
  const auto rows = RowsIn(data.Cache({.folder = copy.path()}));
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(rows, RowsIn(data));
}

TEST(Store, CacheFolder) {
  const TempFolder folder;
  const std::string cache = StoreIn(folder) + "/cache";
  if (!std::filesystem::exists(cache)) {
    std::atomic<int> calls = 0;
    RowsIn(EveryKindOfValue(calls).Cache({.folder = cache}));
  }
  ExpectFolderToServe(cache);
}

TEST(Stored, CacheFoldersServeTheirGraph) {
  for (const std::string& cache : StoredPaths("cache"))
    ExpectFolderToServe(cache);
}

}  // namespace
}  // namespace shapeline::testing
