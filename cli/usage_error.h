#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace shapeline::cli {

// What is wrong with the command line that `app` has failed to parse, and where
// to find help.
std::string UsageError(const CLI::App& app, const CLI::ParseError& error);

}  // namespace shapeline::cli
