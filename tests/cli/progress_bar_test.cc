#include "shapeline/cli/progress_bar.h"

#include <gmock/gmock.h>

#include <sstream>

namespace shapeline::testing {
namespace {

// What a bar shows of an Open that lists for 2 s and reads headers for 4.
std::string ShownOfOpen(bool terminal, double speed = 1) {
  std::ostringstream out;
  double now = 0;
  {
    cli::ProgressBar bar(out, terminal, [&] { return now / speed; });
    for (int64_t tick = 1; tick <= 12; ++tick) {
      now = static_cast<double>(tick) / 2;
      bar.Show(tick <= 4 ? OpenProgress{"ListFiles(x: a) at a.cc:1", tick, 0}
                         : OpenProgress{"Map(x: b) at a.cc:2", tick - 4, 8});
    }
  }
  return out.str();
}

TEST(ProgressBarTest, ShowsOpenAsPlainLines) {
  EXPECT_EQ(ShownOfOpen(/*terminal=*/false),
            "      ListFiles  2 found\n 25%  Map  2 of 8\n 75%  Map  6 of 8\n");
}

TEST(ProgressBarTest, RedrawsOneLineOnATerminal) {
  const std::string shown = ShownOfOpen(/*terminal=*/true);
  EXPECT_THAT(shown, ::testing::HasSubstr("\r[##########          ]  50%"));
  EXPECT_THAT(shown, ::testing::EndsWith("100%  Map  8 of 8\x1b[K\n"));
  EXPECT_EQ(std::ranges::count(shown, '\n'), 1);
}

TEST(ProgressBarTest, ShowsNothingOfAQuickOpen) {
  EXPECT_EQ(ShownOfOpen(/*terminal=*/true, /*speed=*/10), "");
}

}  // namespace
}  // namespace shapeline::testing
