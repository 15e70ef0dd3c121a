#include <cstdio>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "shapeline/cli/arguments.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/remedies.h"

namespace shapeline::cli {
namespace {

void PrintJson(const Json& json) {
  // File names need not be UTF-8.
  std::cout << json.dump(-1, ' ', false, Json::error_handler_t::replace)
            << '\n';
}

absl::StatusOr<Json> RunSubcommand(const Arguments& arguments) {
  const std::string& name = arguments.subcommand;
  if (name == "scan") return Scan(arguments.scan);
  if (name == "decode") return Decode(arguments.decode);
  if (name == "index") return Index(arguments.index);
  if (name == "doctor") return Doctor(arguments.flags);
  if (name == "train") return Train(arguments.flags);
  if (name == "predict") return Predict(arguments.flags);
  return Explain(arguments.flags);
}

int Main(int argc, char** argv) {
  Arguments arguments;
  if (const std::optional<int> status = ParseArguments(argc, argv, arguments))
    return *status;
  const std::string& name = arguments.subcommand;
  const absl::StatusOr<Json> result = RunSubcommand(arguments);
  if (!result.ok()) {
    const std::string message = InCommandTerms(
        std::string(result.status().message()), name == "decode");
    std::cerr << "shapeline: " << Printable(message, "\n") << '\n';
    if (arguments.flags.json) PrintJson({{"error", message}});
    const bool misused = (name == "decode" || name == "index") &&
                         absl::IsInvalidArgument(result.status());
    return misused ? kBadUsage : kBadData;
  }
  if (arguments.flags.json) PrintJson(*result);
  const bool found_fault = (name == "scan" && !result->at("bad").empty()) ||
                           (name == "doctor" && !result->at("usable"));
  return found_fault ? kBadData : 0;
}

}  // namespace
}  // namespace shapeline::cli

int main(int argc, char** argv) {
  try {
    const int status = shapeline::cli::Main(argc, argv);
    // Ranks but the first have only failbit set, which silences them.
    if (!std::cout.flush().bad() && std::ferror(stdout) == 0) return status;
    std::cerr << "shapeline: cannot write the output\n";
    return shapeline::cli::kBadData;
  } catch (const std::exception& exception) {  // Such as no memory.
    std::cerr << "shapeline: " << exception.what() << '\n';
    return shapeline::cli::kBadData;
  }
}
