// NCCL's sum, over MPI. Like the real one it holds its stream until every rank
// has come, unless it is aborted. Its calls are non-blocking, and take effect
// only once they have been polled a few times.
#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "tests/gpu/double/machine.h"

// NOLINTBEGIN(google-global-names-in-headers): no header, but in a bundle.
using shapeline::gpu_double::Machine;
using shapeline::gpu_double::Require;
// NOLINTEND(google-global-names-in-headers)

// NOLINTBEGIN(readability-identifier-naming): NCCL's names.
struct ncclComm {
  MPI_Comm world = MPI_COMM_NULL;
  int rank = 0;
  bool aborted = false;
  // Of the call in progress: the polls that it still takes, and its effect.
  int64_t polls = 0;
  std::function<void()> effect;
};

namespace {

constexpr char kUniqueId[] = "made by rank 0";

template <typename Body>
ncclResult_t NcclCall(const Body& body) {
  return shapeline::gpu_double::Call(ncclInvalidUsage, body);
}

template <typename Body>
ncclResult_t StartCall(const Body& body) {
  const ncclResult_t result = NcclCall(body);
  return result == ncclSuccess ? ncclInProgress : result;
}

// MPI may use these after an abort, so they are never freed.
template <typename T>
T& Lasting() {
  static auto& all = *new std::deque<T>;
  return all.emplace_back();
}

struct Reduction {
  std::vector<float> values;
  MPI_Request request = MPI_REQUEST_NULL;
};

}  // namespace

const char* ncclGetErrorString(ncclResult_t /*result*/) {
  return Machine::Get().last_error.c_str();
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::ranges::copy(kUniqueId, id->internal);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks,
                                    ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  return StartCall([&](Machine& /*machine*/) {
    Require(config->blocking == 0, "a blocking call may never return");
    auto& made = Lasting<ncclComm>();
    if (Machine::Is("second-rank-cannot-join")) {
      Require(rank != 1, "no route to rank 0");
      made.polls = std::numeric_limits<int64_t>::max();
      *comm = &made;
      return;
    }
    made.polls = 1 + rank;
    MPI_Comm_dup(MPI_COMM_WORLD, &made.world);
    MPI_Comm_rank(made.world, &made.rank);
    std::vector<int> gpus(ranks);
    MPI_Allgather(&Machine::Gpu(), 1, MPI_INT, gpus.data(), 1, MPI_INT,
                  made.world);
    Require(std::ranges::count(gpus, Machine::Gpu()) == 1,
            "two ranks share a GPU");
    Require(made.rank == rank && std::strcmp(id.internal, kUniqueId) == 0,
            "the rank or the id is wrong");
    *comm = &made;
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->aborted = true;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  return NcclCall([&](Machine& /*machine*/) {
    Require(comm != nullptr && !comm->aborted, "there is no communicator");
    *state = comm->polls > 0 ? ncclInProgress : ncclSuccess;
    if (comm->polls > 0) {
      --comm->polls;
    } else if (comm->effect) {
      std::exchange(comm->effect, {})();
    }
  });
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count,
                           ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t comm, cudaStream_t stream) {
  return StartCall([&](Machine& machine) {
    Require(comm->polls == 0 && !comm->effect, "the last call is in progress");
    Require(type == ncclFloat && operation == ncclSum && from == to,
            "the double sums floats in place");
    machine.RequireMemory({{to, sizeof(float) * count}});
    if (Machine::Is("second-rank-faults") && comm->rank == 1) {
      machine.Enqueue(stream,
                      [] { Require(false, "an illegal memory access"); });
      return;
    }
    CUstream_st& queue = machine.StreamOf(stream);
    const auto work = [=, &sum = Lasting<Reduction>()] {
      if (comm->aborted) return true;
      auto* const values = static_cast<float*>(to);
      if (sum.values.empty()) {
        sum.values.assign(values, values + count);
        MPI_Iallreduce(MPI_IN_PLACE, sum.values.data(), static_cast<int>(count),
                       MPI_FLOAT, MPI_SUM, comm->world, &sum.request);
      }
      int done = 0;
      MPI_Test(&sum.request, &done, MPI_STATUS_IGNORE);
      if (done != 0) std::ranges::copy(std::exchange(sum.values, {}), values);
      return done != 0;
    };
    comm->polls = 1 + comm->rank;
    comm->effect = [work, &queue] {
      ++queue.queued;
      queue.work.emplace_back(work);
    };
  });
}
// NOLINTEND(readability-identifier-naming)
