// Resize against Set5, whose small images MATLAB made.
#include "shapeline/io/decode_image.h"
#include "shapeline/io/list_files.h"
#include "shapeline/ops/resize.h"
#include "tests/data_test_util.h"
#include "tests/public_data.h"

namespace shapeline::testing {
namespace {

TEST(Resize, ReproducesSet5BitForBit) {
  SL_PUBLIC_DATA_OR_SKIP(set5, "sr/Set5");
  for (const int scale : {2, 3, 4}) {
    const auto images = [&](const std::string& name) {
      return ListFiles(set5 / ('x' + std::to_string(scale)) / name,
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
