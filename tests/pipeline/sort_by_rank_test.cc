#include "shapeline/pipeline/internal/plan/sort_by_rank.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace shapeline::testing {
namespace {

struct RankedItem {
  double rank;
  int position;

  auto operator<=>(const RankedItem&) const = default;
};

TEST(SortByRank, EqualsSortForEvenSkewedAndEqualRanks) {
  for (const double power : {0.0, 1.0, 40.0}) {
    for (const int distinct : {3, 1 << 30}) {
      std::minstd_rand random(distinct);
      std::vector<RankedItem> items(80'000);
      for (int i = 0; i < std::ssize(items); ++i) {
        const double share =
            static_cast<double>(random() % distinct) / distinct;
        items[i] = {std::pow(share, power), -i};
      }
      std::vector<RankedItem> sorted = items;
      std::sort(sorted.begin(), sorted.end());
      internal::SortByRank(std::span(items));
      EXPECT_TRUE(items == sorted) << power << ' ' << distinct;
    }
  }
}

}  // namespace
}  // namespace shapeline::testing
