#include "shapeline/cli/progress_bar.h"

#include <unistd.h>

#include <iostream>
#include <string>

#include "absl/strings/str_format.h"

namespace shapeline::cli {
namespace {

constexpr int kBarWidth = 20;
constexpr double kRedrawSeconds = 0.1;

int Parts(const nn::Progress& progress, int whole) {
  return static_cast<int>(progress.fraction * whole);
}

}  // namespace

ProgressBar::ProgressBar() : terminal_(isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (terminal_ && shown_) std::cerr << '\n';
}

void ProgressBar::Show(const nn::Progress& progress) {
  if (!shown_ && progress.resumed_steps > 0) {
    std::cerr << "Resumed after step " << progress.resumed_steps << '\n';
  }
  const bool due =
      !shown_ || Parts(progress, 10) > Parts(last_shown_, 10) ||
      (terminal_ && progress.seconds >= last_shown_.seconds + kRedrawSeconds);
  if (!due) return;
  shown_ = true;
  last_shown_ = progress;

  const std::string figures = absl::StrFormat(
      "%3d%%  step %d  epochs %d  loss %.4f  %.0f s", Parts(progress, 100),
      progress.steps, progress.epochs, progress.loss, progress.seconds);
  if (terminal_) {
    const std::string bar(Parts(progress, kBarWidth), '#');
    std::cerr << absl::StrFormat("\r[%-*s] %s\x1b[K", kBarWidth, bar, figures);
  } else {
    std::cerr << figures + '\n';
  }
}

}  // namespace shapeline::cli
