#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <stdexcept>
#include <thread>

#include "shapeline/pipeline/random.h"
#include "shapeline/train/trainer.h"

namespace shapeline::nn::fixtures {

// Runs `fit` in one new process after another, until one finishes. Each gets
// SIGKILL at a random moment within `window` microseconds of its first step, so
// the run gets on however slow the machine. Returns the number of kills.
inline int FitUnderRandomKills(
    FitOptions options, double window,
    const std::function<absl::StatusOr<Progress>(const FitOptions&)>& fit) {
  Random random(1);
  for (int kills = 0;; ++kills) {
    const auto delay = static_cast<useconds_t>(random.Uniform(0, window));
    options.progress = [delay](const Progress& progress) {
      if (progress.steps != progress.resumed_steps + 1) return;
      std::thread([delay] {
        usleep(delay);
        std::raise(SIGKILL);
      }).detach();
    };
    const pid_t child = fork();
    if (child == 0) _exit(fit(options).ok() ? 0 : 1);
    int status = -1;
    if (child > 0) waitpid(child, &status, 0);
    if (status == 0) return kills;
    if (WTERMSIG(status) != SIGKILL) throw std::runtime_error("the run failed");
  }
}

}  // namespace shapeline::nn::fixtures
