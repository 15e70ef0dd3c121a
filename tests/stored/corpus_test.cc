#include <filesystem>

#include "gtest/gtest.h"
#include "tests/stored/graphs/graphs.h"
#include "tests/stored/versions.h"

namespace shapeline::testing {
namespace {

// tests/python/test_frozen.py gets its files from this. It is not of the suite
// Store, since no release keeps them.
TEST(Corpus, IsWrittenToAFolder) {
  const TempFolder corpus;
  WriteCorpus(corpus);
  const TempFolder otherwise;
  const std::filesystem::path folder = StoreIn(otherwise);
  std::filesystem::copy(corpus.path(), folder,
                        std::filesystem::copy_options::recursive);
  EXPECT_TRUE(std::filesystem::exists(folder / "clips/.hidden.wav"));
}

}  // namespace
}  // namespace shapeline::testing
