// Runs that are stopped or killed, and resumed.
#include <spawn.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/cli/command_fixture.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

class InterruptTest : public CommandFixture {
 protected:
  // Starts the command, and signals it `delay` after it reports its first step.
  // Gives whether the signal ended it.
  bool Interrupt(const std::string& arguments, int signal,
                 std::chrono::microseconds delay) const {
    folder_.Write("err", "");
    std::string shell = "/bin/sh";
    std::string option = "-c";
    std::string line = ShellLine(arguments);
    char* const words[] = {shell.data(), option.data(), line.data(), nullptr};
    pid_t child = 0;
    if (posix_spawn(&child, words[0], nullptr, nullptr, words, environ) != 0) {
      throw std::runtime_error("cannot start the command");
    }
    int status = 0;
    while (folder_.Read("err").find('%') == std::string::npos) {
      if (waitpid(child, &status, WNOHANG) == child) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    std::this_thread::sleep_for(delay);
    kill(child, signal);
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == signal;
  }
};

// It saves at every step, so that many kills fall within a save.
TEST_F(InterruptTest, AKilledRunEndsWithTheWeightsOfAnUnbrokenOne) {
  WriteLines(folder_, "lines");
  WriteTexts(folder_, "texts");
  Random random(5);
  for (const std::string job :
       {"train ocr --data lines --test lines --steps 60",
        "train charlm --data texts --steps 12 --validate-every 3 --patience "
        "2"}) {
    std::filesystem::remove_all(folder_ / "whole");
    std::filesystem::remove_all(folder_ / "broken");
    ASSERT_EQ(Shapeline(job + " --out whole").status, 0);
    const std::string saving = job + " --out broken --save-every 1";
    int kills = 0;
    for (int i = 0; i < 8; ++i) {
      kills += Interrupt(saving, SIGKILL,
                         std::chrono::microseconds(random.Below(60000)));
    }
    EXPECT_GT(kills, 0);
    const Outcome last = Shapeline(saving);
    ASSERT_EQ(last.status, 0) << last.err;
    EXPECT_TRUE(folder_.Read("broken/model.safetensors") ==
                folder_.Read("whole/model.safetensors"))
        << job;
  }
}

TEST_F(InterruptTest, CtrlCSavesACheckpointThatPredictsAndResumes) {
  WriteTexts(folder_, "texts");
  const std::string job = "train charlm --data texts --out run --steps 1000000";
  ASSERT_TRUE(Interrupt(job, SIGINT, {}));
  EXPECT_THAT(folder_.Read("err"), HasSubstr("Stopped after step"));
  EXPECT_THAT(folder_.Read("run/report.html"), HasSubstr("and then stopped"));
  EXPECT_EQ(Shapeline("predict charlm --from run --length 3 a").out.size(), 5);
  ASSERT_TRUE(Interrupt(job, SIGTERM, {}));
  EXPECT_THAT(folder_.Read("err"), AllOf(HasSubstr("Resumed after step"),
                                         HasSubstr("Stopped after step")));
}

}  // namespace
}  // namespace shapeline::testing
