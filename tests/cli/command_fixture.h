// Runs the built command, as a user would.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>

#include "shapeline/testing/files.h"

namespace shapeline::testing {

using Json = nlohmann::json;
// NOLINTBEGIN(misc-unused-using-decls): each test uses some.
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
// NOLINTEND(misc-unused-using-decls)

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  Json LastLine() const {
    return Json::parse(out.substr(out.rfind('\n', out.size() - 2) + 1));
  }
};

class CommandFixture : public ::testing::Test {
 protected:
  // $SHAPELINE_COMMAND is for tests that run away from their build.
  static std::string Command() {
    const char* const given = std::getenv("SHAPELINE_COMMAND");
    return given != nullptr ? given : SHAPELINE_COMMAND;
  }

  // It runs in the folder, and prints to the files "out" and "err".
  std::string ShellLine(const std::string& arguments,
                        const std::string& launcher = "") const {
    return "cd '" + folder_.path() + "' && export SHAPELINE_CACHE= && exec " +
           launcher + " '" + Command() + "' " + arguments + " >out 2>err";
  }

  Outcome Shapeline(const std::string& arguments,
                    const std::string& launcher = "") const {
    const int status = std::system(ShellLine(arguments, launcher).c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder_.Read("out"),
            folder_.Read("err")};
  }

  const TempFolder folder_;
};

}  // namespace shapeline::testing
