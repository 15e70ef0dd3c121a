// Resize against Set5, whose small images MATLAB made. The data is not ours to
// publish, so the test looks for it beside the checkout.
#include <filesystem>

#include "shapeline/io/decode_image.h"
#include "shapeline/io/list_files.h"
#include "shapeline/ops/resize.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Resize, ReproducesSet5BitForBit) {
  const std::string set5 = SHAPELINE_PUBLIC_DATA "/sr/Set5/x";
  if (!std::filesystem::exists(set5 + "2")) GTEST_SKIP() << "no " << set5 << 2;
  for (const int scale : {2, 3, 4}) {
    const auto images = [&](const std::string& name) {
      return ListFiles(set5 + std::to_string(scale) + '/' += name,
                       {.field = name})
          .Map(name, DecodeImage());
    };
    const Records pairs = ReadRows(Join({images("HR"), images("LR")})
                                       .Map("HR", Resize({.shrink = scale})));
    ASSERT_EQ(pairs.size(), 5);
    for (const PlainRecord& pair : pairs) {
      EXPECT_TRUE(pair.fields[0] == pair.fields[1])
          << pair.key << " x" << scale;
    }
  }
}

}  // namespace
}  // namespace shapeline::testing
