#include "shapeline/cli/progress_bar.h"

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"

namespace shapeline::cli {
namespace {

constexpr int kBarWidth = 20;
constexpr double kRedrawSeconds = 0.1;
constexpr double kQuietSeconds = 1;
constexpr double kSecondsBetweenLines = 2;

int Parts(double fraction, int whole) {
  return static_cast<int>(fraction * whole);
}

}  // namespace

ProgressBar::ProgressBar()
    : ProgressBar(std::cerr, isatty(STDERR_FILENO) == 1,
                  [start = std::chrono::steady_clock::now()] {
                    const auto now = std::chrono::steady_clock::now();
                    return std::chrono::duration<double>(now - start).count();
                  }) {}

ProgressBar::ProgressBar(std::ostream& out, bool terminal,
                         std::function<double()> seconds)
    : out_(out), terminal_(terminal), seconds_(std::move(seconds)) {}

ProgressBar::~ProgressBar() {
  if (line_is_open_) out_ << '\n';
}

void ProgressBar::Print(const std::string& line) {
  out_ << (std::exchange(line_is_open_, false) ? "\r\x1b[K" : "") + line + '\n';
}

void ProgressBar::Show(const nn::Progress& progress) {
  if (!shown_ && progress.resumed_steps > 0) {
    out_ << "Resumed after step " << progress.resumed_steps << '\n';
  }
  const bool due = !shown_ ||
                   Parts(progress.fraction, 10) > Parts(shown_fraction_, 10) ||
                   (terminal_ && seconds_() >= shown_seconds_ + kRedrawSeconds);
  if (!due) return;
  Draw(progress.fraction,
       absl::StrFormat("%3d%%  step %d  epochs %d  loss %.4f  %.0f s",
                       Parts(progress.fraction, 100), progress.steps,
                       progress.epochs, progress.loss, progress.seconds));
}

void ProgressBar::Show(const OpenProgress& progress) {
  const double pause = !shown_     ? kQuietSeconds
                       : terminal_ ? kRedrawSeconds
                                   : kSecondsBetweenLines;
  const bool ends_bar = terminal_ && shown_ && progress.done == progress.total;
  if (seconds_() < shown_seconds_ + pause && !ends_bar) return;
  // Only its name, since a line that wraps cannot be redrawn.
  const std::string stage =
      progress.stage.substr(0, progress.stage.find_first_of("( "));
  if (progress.total == 0) {
    return Draw(0, absl::StrFormat("      %s  %d found", stage, progress.done));
  }
  const double fraction =
      static_cast<double>(progress.done) / static_cast<double>(progress.total);
  Draw(fraction, absl::StrFormat("%3d%%  %s  %d of %d", Parts(fraction, 100),
                                 stage, progress.done, progress.total));
}

void ProgressBar::Draw(double fraction, const std::string& figures) {
  shown_ = true;
  shown_seconds_ = seconds_();
  shown_fraction_ = fraction;
  if (terminal_) {
    line_is_open_ = true;
    const std::string bar(Parts(fraction, kBarWidth), '#');
    out_ << absl::StrFormat("\r[%-*s] %s\x1b[K", kBarWidth, bar, figures);
  } else {
    out_ << figures + '\n';
  }
}

}  // namespace shapeline::cli
