// The command on machines that the double pretends to be.
#include <filesystem>

#include "shapeline/gpu/internal/runtime/libraries.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/cli/command_fixture.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

// For all tests of this program, the recipes' too.
const int use_the_double = setenv("SHAPELINE_COMMAND", SHAPELINE_ON_DOUBLE, 1);

class CudnnDoctorTest : public CommandFixture {
 protected:
  CudnnDoctorTest() { WriteTagged(folder_, "in", /*one_hot=*/false); }

  // `doctor` names it, --device cuda:0 fails with it, and `auto` goes on.
  void ExpectProblem(const std::string& variable, const std::string& problem,
                     const std::string& cause,
                     const std::string& remedy) const {
    const std::string launcher = "env " + variable;
    const Outcome doctor = Shapeline("doctor --json", launcher);
    ASSERT_EQ(doctor.status, 1) << variable << doctor.err;
    EXPECT_EQ(doctor.LastLine()["problem"], problem) << variable;
    EXPECT_THAT(doctor.LastLine()["cause"], HasSubstr(cause));
    EXPECT_THAT(doctor.LastLine()["remedy"], HasSubstr(remedy));

    const Outcome refused = Shapeline(job_ + " --device cuda:0", launcher);
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, AllOf(HasSubstr(cause), HasSubstr(remedy)));
    const Outcome fallen = Shapeline(job_, launcher);
    EXPECT_EQ(fallen.LastLine()["device"], "cpu");
    EXPECT_THAT(fallen.err,
                AllOf(HasSubstr("Using the CPU"), HasSubstr(cause)));
  }

  const std::string job_ = "train tagger --data in --test in --steps 2 --json";
};

TEST_F(CudnnDoctorTest, FindsASoundGpuAndAutoTakesIt) {
  const Outcome doctor = Shapeline("doctor --device cuda:2");
  EXPECT_EQ(doctor.status, 0);
  EXPECT_THAT(doctor.out,
              AllOf(HasSubstr("cuDNN       9."), HasSubstr("MiB free"),
                    HasSubstr("can be used")));
  EXPECT_EQ(Shapeline(job_).LastLine()["device"], "cuda:0");
  EXPECT_EQ(Shapeline(job_ + " --device cuda:3").LastLine()["device"],
            "cuda:3");
  EXPECT_THAT(Shapeline(job_ + " --device cuda:4").err,
              HasSubstr("from cuda:0 to cuda:3"));
}

TEST_F(CudnnDoctorTest, TellsTheMachinesFaultsApart) {
  const std::string machine = "SHAPELINE_DOUBLE_MACHINE=";
  ExpectProblem(machine + "no-driver", "no_driver", "no NVIDIA driver",
                "install one");
  ExpectProblem(machine + "stub-driver", "no_driver", "stub",
                "LD_LIBRARY_PATH");
  ExpectProblem(machine + "old-driver", "driver_too_old", "for CUDA 11.4",
                "install a driver");
  ExpectProblem(machine + "no-device CUDA_VISIBLE_DEVICES=", "no_device",
                "shows no GPU", "unset CUDA_VISIBLE_DEVICES");
  ExpectProblem(machine + "mixed-cudnn", "version_mismatch",
                "not of version 9.", "one installation");
  ExpectProblem(machine + "full", "no_free_memory",
                "only 100 MiB of the GPU's 16384 MiB", "nvidia-smi");
  ExpectProblem(machine + "other-architecture", "other", "no code for this GPU",
                "SHAPELINE_CUDA_ARCHITECTURES");
}

TEST_F(CudnnDoctorTest, TellsTheLibrariesFaultsApart) {
  namespace fs = std::filesystem;
  ASSERT_THAT(nn::internal::cuda::LoadLibraries(), IsOk());
  const fs::path real = nn::internal::cuda::Api().folder;

  folder_.Write("none/libcudnn.so.9", "");
  ExpectProblem("LD_LIBRARY_PATH=none:$LD_LIBRARY_PATH", "library_missing",
                "libcudnn.so.9", "install cuDNN 9");

  // Without a sub-library, cuDNN itself would end the process.
  fs::create_directory(folder_ / "part");
  fs::copy(real / "libcudnn.so.9", folder_ / "part");
  fs::create_symlink(real / "libcudnn_graph.so.9",
                     folder_ / "part/libcudnn_graph.so.9");
  ExpectProblem("LD_LIBRARY_PATH=part:$LD_LIBRARY_PATH", "library_missing",
                "libcudnn_ops.so.9", "install cuDNN 9");

  // Only its name is looked at.
  fs::copy(real / "libcudnn.so.9", folder_ / "none/libcudnn.so.8");
  ExpectProblem("LD_LIBRARY_PATH=none:$LD_LIBRARY_PATH", "version_mismatch",
                "found cuDNN 8", "install cuDNN 9");
}

#ifdef SHAPELINE_MPI_LAUNCH

class CudnnMpirunTest : public CudnnDoctorTest {
 protected:
  Outcome OnTwoRanks(const std::string& arguments,
                     const std::string& variables = "") const {
    return Shapeline(arguments + " --threads 1",
                     "env " + variables + " '" SHAPELINE_MPI_LAUNCH "' 2");
  }
};

TEST_F(CudnnMpirunTest, EachRankTakesAGpuAndLearnsAsOnCpus) {
  const Outcome gpus = OnTwoRanks(job_);
  ASSERT_EQ(gpus.status, 0) << gpus.err;
  EXPECT_EQ(gpus.LastLine()["device"], "cuda:0");
  EXPECT_NEAR(gpus.LastLine()["metrics"]["loss"],
              OnTwoRanks(job_ + " --device cpu").LastLine()["metrics"]["loss"],
              1e-4);
}

TEST_F(CudnnMpirunTest, RanksNeverShareAGpu) {
  const std::string one = "SHAPELINE_DOUBLE_MACHINE=one-gpu";
  EXPECT_THAT(OnTwoRanks(job_, "-u CUDA_VISIBLE_DEVICES " + one).err,
              AllOf(HasSubstr("Using the CPU"), HasSubstr("need a GPU each")));
  EXPECT_THAT(OnTwoRanks(job_, one + " CUDA_VISIBLE_DEVICES=0").err,
              HasSubstr("ranks 0 and 1 are on the same GPU"));
}

// Rank 0's GPU is then waiting in a sum that will never end.
TEST_F(CudnnMpirunTest, AFaultOnOneGpuEndsAllRanks) {
  const Outcome run =
      OnTwoRanks(job_, "SHAPELINE_DOUBLE_MACHINE=second-rank-faults");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("rank 1: cuda:1"),
                             HasSubstr("illegal memory access")));
}

TEST_F(CudnnMpirunTest, ARankThatCannotJoinLeavesNoneWaiting) {
  const Outcome run =
      OnTwoRanks(job_, "SHAPELINE_DOUBLE_MACHINE=second-rank-cannot-join");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err,
              AllOf(HasSubstr("rank 1"), HasSubstr("ncclCommInitRankConfig"),
                    HasSubstr("no route to rank 0")));
}

#endif

}  // namespace
}  // namespace shapeline::testing
