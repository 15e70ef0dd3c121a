// The library's messages advise a programmer, and name options in C++.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace shapeline::cli {

// The message for a user of the command: a remedy names a flag or a change to
// the files, or else is left out. So are the lines of the recipes' source.
// `decoding` is for the subcommand whose flags are the decoders' options.
std::string InCommandTerms(std::string_view message, bool decoding = false);

// For errors that no --skip-bad would get past.
absl::Status WithoutAdviceToSkip(const absl::Status& error);

}  // namespace shapeline::cli
