// Training on the processes that mpirun starts. Link shapeline::mpi.
//
//   absl::StatusOr<Communicator> world = MpiCommunicator();
//   if (!world.ok()) return world.status();
//   absl::StatusOr<Loader> loader =
//       data.Open({.rank = world->rank(), .ranks = world->ranks()});
//   if (!loader.ok()) return world->Agree(loader.status());
//   absl::StatusOr<Trainer> trainer =
//       Trainer::Create(model, device, {.communicator = *world});
#pragma once

#include "absl/status/statusor.h"
#include "shapeline/train/communicator.h"

namespace shapeline::nn {

// All ranks of MPI_COMM_WORLD call it together. It talks on a copy of that, so
// it never meets the program's own messages. Unless the program has started
// MPI, it does, and ends it at exit. Drop its handles before MPI ends.
absl::StatusOr<Communicator> MpiCommunicator();

}  // namespace shapeline::nn
