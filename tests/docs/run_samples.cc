// Usage: run_samples PAGE
// Runs the C++ samples of one page of the manual, in the current folder.
#include <exception>
#include <iostream>

#include "tests/docs/context.h"

int main(int argc, char** argv) try {
  bool found = false;
  for (const Sample& sample : Samples()) {
    if (argc != 2 || sample.page != argv[1]) continue;
    found = true;
    if (const absl::Status status = sample.run(); !status.ok()) {
      std::cerr << status.message() << '\n';
      return 1;
    }
  }
  if (!found) std::cerr << "No page of that name has a sample.\n";
  return found ? 0 : 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
