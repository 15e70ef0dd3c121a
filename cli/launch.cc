#include "shapeline/cli/launch.h"

#include <cstdlib>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

#ifdef SHAPELINE_MPI
#include "shapeline/train/mpi/mpi_communicator.h"
#endif

namespace shapeline::cli {
namespace {

struct Launcher {
  const char* name;
  const char* rank_variable;
  const char* tasks_variable;
};

// Innermost first. SLURM_NTASKS is no use: a batch script has it too.
constexpr Launcher kLaunchers[] = {
    {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"torchrun", "RANK", "WORLD_SIZE"},
    {"mpiexec or srun", "PMI_RANK", "PMI_SIZE"},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

absl::StatusOr<nn::Communicator> JoinTasks(const Launcher& launcher,
                                           int tasks) {
#ifdef SHAPELINE_MPI
  // Without one of these, MPI cannot find the other tasks.
  for (const char* variable :
       {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}) {
    if (std::getenv(variable) == nullptr) continue;
    absl::StatusOr<nn::Communicator> world = nn::MpiCommunicator();
    if (world.ok() && world->ranks() != tasks) break;
    if (world.ok() && world->rank() > 0) {
      std::cout.setstate(std::ios::failbit);
      std::cerr.setstate(std::ios::failbit);
    }
    return world;
  }
  const char* const cause =
      "its MPI cannot join them; use that MPI's own mpirun, or srun --mpi=pmix";
#else
  const char* const cause =
      "it was built without MPI; install libopenmpi-dev and build it again";
#endif
  return absl::FailedPreconditionError(absl::StrFormat(
      "%s started %d tasks of this program (%s), but %s. For separate runs, "
      "add --single-process and give each its own --out",
      launcher.name, tasks, launcher.tasks_variable, cause));
}

}  // namespace

absl::StatusOr<nn::Communicator> JoinRanks() {
  for (const Launcher& launcher : kLaunchers) {
    const char* const text = std::getenv(launcher.tasks_variable);
    int tasks = 0;
    if (text == nullptr || std::getenv(launcher.rank_variable) == nullptr ||
        !absl::SimpleAtoi(text, &tasks))
      continue;
    if (tasks > 1) return JoinTasks(launcher, tasks);
    break;
  }
  return nn::Communicator();
}

}  // namespace shapeline::cli
