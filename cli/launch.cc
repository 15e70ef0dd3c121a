#include "shapeline/cli/launch.h"

#include <cstdlib>
#include <iostream>

#ifdef SHAPELINE_MPI
#include "shapeline/train/mpi/mpi_communicator.h"
#endif

namespace shapeline::cli {

absl::StatusOr<nn::Communicator> JoinRanks() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return nn::Communicator();
#ifdef SHAPELINE_MPI
  absl::StatusOr<nn::Communicator> world = nn::MpiCommunicator();
  if (world.ok() && world->rank() > 0) {
    std::cout.setstate(std::ios::failbit);
    std::cerr.setstate(std::ios::failbit);
  }
  return world;
#else
  return absl::UnimplementedError(
      "mpirun started this program, but it was built without MPI; install "
      "libopenmpi-dev and build it again");
#endif
}

}  // namespace shapeline::cli
