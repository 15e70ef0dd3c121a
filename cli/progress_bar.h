#pragma once

#include "shapeline/train/fit_options.h"

namespace shapeline::cli {

// Shows a run on standard error: on a terminal as one line that is redrawn,
// and otherwise as a plain line for each tenth of the run.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  // Ends the line, also if the run has failed.
  ~ProgressBar();

  void Show(const nn::Progress& progress);

 private:
  const bool terminal_;
  bool shown_ = false;
  nn::Progress last_shown_;
};

}  // namespace shapeline::cli
