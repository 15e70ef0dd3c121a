#include "shapeline/io/read_manifest.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

int64_t RoundedCells(const std::string& text, bool decimal_comma = false) {
  const TempFolder folder;
  return ReportAfterEpoch(ReadManifest(folder.Write("m", text),
                                       {.columns = {{"x", ColumnType::kNumber}},
                                        .decimal_comma = decimal_comma}))
      .Total("numbers that lost digits as f32");
}

TEST(ManifestNumbers, AreCountedIfF32LosesDigits) {
  for (const std::string cell :
       {"1700000001", "-1700000002", "1700000100", "1700000100.0", "16777217",
        "0.123456789", "0.30000000000000004", "9.99999999", "1.700000001e9",
        "1e-50", "1.23e-45", "0x1000001"}) {
    EXPECT_EQ(RoundedCells("x\n" + cell), 1) << cell;
  }
  EXPECT_EQ(RoundedCells("x\n0." + std::string(400, '3')), 1);
  EXPECT_EQ(RoundedCells("x\n1700000001\n1700000002\n3\n"), 2);
  EXPECT_EQ(RoundedCells("{\"x\": 1700000001}\n{\"x\": 0.1}\n"), 1);
  EXPECT_EQ(RoundedCells("x;y\n0,123456789;a\n0,1;b\n", true), 1);
}

TEST(ManifestNumbers, AreNotCountedIfTheirDigitsSurvive) {
  for (const std::string cell :
       {"0.1", "3.25", "-0", "0.000", "0e7", "+007.50", ".5", "1234.567",
        "16777216", "1700000000", "0.10000000000000000", "0.33333334",
        "0.10000000149011612", "1E20", "3.4e38", "1e-40", "0x1p3"}) {
    EXPECT_EQ(RoundedCells("x\n" + cell), 0) << cell;
  }
}

}  // namespace
}  // namespace shapeline::testing
