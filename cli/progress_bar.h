#pragma once

#include <functional>
#include <ostream>
#include <string>

#include "shapeline/pipeline/loader_options.h"
#include "shapeline/train/fit_options.h"

namespace shapeline::cli {

// Shows long work: on a terminal as one line that is redrawn, and otherwise as
// plain lines.
class ProgressBar {
 public:
  // On standard error, from now.
  ProgressBar();
  // `seconds` gives the time since the work began.
  ProgressBar(std::ostream& out, bool terminal,
              std::function<double()> seconds);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  // Ends the line, also if the work has failed.
  ~ProgressBar();

  // A plain line for each tenth of the run.
  void Show(const nn::Progress& progress);

  // Nothing in the first second, and then a plain line every two.
  void Show(const OpenProgress& progress);

  // A line of its own. On a terminal it replaces the bar until that is redrawn.
  void Print(const std::string& line);

 private:
  void Draw(double fraction, const std::string& figures);

  std::ostream& out_;
  const bool terminal_;
  std::function<double()> seconds_;
  bool shown_ = false;
  bool line_is_open_ = false;
  double shown_seconds_ = 0;
  double shown_fraction_ = 0;
};

}  // namespace shapeline::cli
