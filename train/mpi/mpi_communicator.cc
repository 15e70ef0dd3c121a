#include "shapeline/train/mpi/mpi_communicator.h"

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "shapeline/train/internal/backend/ranks.h"

namespace shapeline::nn {
namespace internal {
namespace {

bool MpiHasEnded() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

// MPI's default handler ends the whole job when a call fails, with a message.
class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);
    MPI_Comm_set_errhandler(world_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &count_);
  }
  ~MpiTransport() override {
    if (!MpiHasEnded()) MPI_Comm_free(&world_);
  }

  int rank() const override { return rank_; }
  int count() const override { return count_; }

  void AllReduceMin(absl::Span<int64_t> values) override {
    Reduce(values, MPI_INT64_T, MPI_MIN);
  }

  void AllReduceSum(absl::Span<double> values) override {
    Reduce(values, MPI_DOUBLE, MPI_SUM);
  }

  absl::Status AllReduceSum(Backend& backend, Floats values,
                            int64_t size) override {
    staged_.resize(size);
    // The others are waiting, so even a failed download takes part.
    absl::Status status = backend.Download(values, absl::MakeSpan(staged_));
    Reduce(absl::MakeSpan(staged_), MPI_FLOAT, MPI_SUM);
    backend.Upload({reinterpret_cast<const std::byte*>(staged_.data()),
                    staged_.size() * sizeof(float)},
                   values.As<std::byte>());
    return status;
  }

  void Broadcast(std::string& text, int from) override {
    int size = static_cast<int>(text.size());
    MPI_Bcast(&size, 1, MPI_INT, from, world_);
    text.resize(size);
    MPI_Bcast(text.data(), size, MPI_CHAR, from, world_);
  }

 private:
  template <typename T>
  void Reduce(absl::Span<T> values, MPI_Datatype type, MPI_Op operation) {
    constexpr size_t kMaxAtOnce = size_t{1} << 28;  // MPI counts in int.
    while (!values.empty() && !MpiHasEnded()) {
      const size_t size = std::min(values.size(), kMaxAtOnce);
      MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(size), type,
                    operation, world_);
      values.remove_prefix(size);
    }
  }

  MPI_Comm world_ = MPI_COMM_NULL;
  int rank_ = 0;
  int count_ = 1;
  std::vector<float> staged_;
};

// MPI_Finalize waits for all ranks, which may themselves be waiting for one
// that has called exit with a handle alive. Without it, mpirun ends them.
std::weak_ptr<Ranks>& NewestRanks() {
  static std::weak_ptr<Ranks> newest;
  return newest;
}

void EndMpi() {
  if (!MpiHasEnded() && NewestRanks().expired()) MPI_Finalize();
}

}  // namespace
}  // namespace internal

absl::StatusOr<Communicator> MpiCommunicator() {
  if (internal::MpiHasEnded()) {
    return absl::FailedPreconditionError("MPI has been finalized");
  }
  // First, so that it outlives the handler below.
  std::weak_ptr<internal::Ranks>& newest = internal::NewestRanks();
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    int threading = 0;
    if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading) !=
        MPI_SUCCESS) {
      return absl::UnavailableError("MPI cannot start");
    }
    std::atexit(internal::EndMpi);
  }
  auto ranks = std::make_shared<internal::Ranks>(
      std::make_unique<internal::MpiTransport>());
  newest = ranks;
  return Communicator(std::move(ranks));
}

}  // namespace shapeline::nn
