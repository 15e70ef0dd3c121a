// The command line: the subcommands and their options.
#pragma once

#include <optional>
#include <string>

#include "shapeline/cli/commands.h"
#include "shapeline/cli/decode.h"
#include "shapeline/cli/index.h"
#include "shapeline/cli/scan.h"

namespace shapeline::cli {

// Exit statuses.
inline constexpr int kBadData = 1;
inline constexpr int kBadUsage = 2;

struct Arguments {
  std::string subcommand;
  // `flags.json` is for all subcommands.
  Flags flags;
  ScanFlags scan;
  DecodeFlags decode;
  IndexFlags index;
};

// Gives an exit status if it has printed the help, the version or an error, and
// nothing is left to run.
std::optional<int> ParseArguments(int argc, char** argv, Arguments& arguments);

}  // namespace shapeline::cli
