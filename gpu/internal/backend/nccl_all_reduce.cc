// All-reduces gradients over ranks that each have a GPU.
#include "shapeline/gpu/internal/backend/cuda_backend.h"
#include "shapeline/train/internal/backend/ranks.h"

#ifdef SHAPELINE_NCCL
#include <nccl.h>

#include <array>
#include <vector>

#include "shapeline/base/hash.h"

// clang-format off
#define SL_NCCL_CALLS(X)   \
  X(ncclGetUniqueId)       \
  X(ncclCommInitRankConfig)\
  X(ncclCommAbort)         \
  X(ncclCommGetAsyncError) \
  X(ncclAllReduce)         \
  X(ncclGetErrorString)
// clang-format on

namespace shapeline::nn::internal::cuda {
namespace {

// Every step that could fail on one rank alone is followed by a handshake, so
// that no rank's GPU is left waiting for another's. The communicator is
// non-blocking, since a rank inside a blocking call could not take part in
// that.
class NcclAllReduce final : public DeviceAllReduce {
 public:
  NcclAllReduce(Queue& queue, Ranks& ranks) : queue_(queue), ranks_(ranks) {}
  ~NcclAllReduce() override { Abort(); }

  absl::Status Connect() {
    std::vector<double> cards(ranks_.count());
    ncclUniqueId id = {};
    SL_RETURN_IF_ERROR(ranks_.Agree(Prepare(cards[ranks_.rank()], id)));
    SL_RETURN_IF_ERROR(ranks_.AllReduce(absl::MakeSpan(cards), "cards"));
    for (size_t rank = 0; rank < cards.size(); ++rank) {
      const size_t first =
          std::ranges::find(cards, cards[rank]) - cards.begin();
      if (first == rank) continue;
      return Invalid("ranks ", first, " and ", rank,
                     " are on the same GPU, but NCCL needs one for each; start "
                     "fewer ranks, or use the CPU");
    }
    std::string bytes(id.internal, sizeof(id.internal));
    SL_RETURN_IF_ERROR(ranks_.Broadcast(bytes));
    bytes.copy(id.internal, sizeof(id.internal));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    constexpr const char* kCall = "ncclCommInitRankConfig";
    queue_.Do([&] {
      return Check(ncclCommInitRankConfig(&world_, ranks_.count(), id,
                                          ranks_.rank(), &config),
                   kCall);
    });
    return Await(kCall, /*with_stream=*/false);
  }

  absl::Status Start(Floats values, int64_t count) override {
    SL_RETURN_IF_ERROR(Agree(queue_.TakeStatus()));
    queue_.Do([&] {
      return Check(ncclAllReduce(values.address(), values.address(), count,
                                 ncclFloat, ncclSum, world_, queue_.stream()),
                   "ncclAllReduce");
    });
    // Until then it may not be on the stream, and later work could overtake it.
    return Await("ncclAllReduce", /*with_stream=*/false);
  }

  absl::Status Finish() override {
    return Await("ncclAllReduce", /*with_stream=*/true);
  }

 private:
  // Until NCCL's last call has ended on all ranks, and `with_stream` their
  // streams' work too, or until any of them fails.
  absl::Status Await(const char* call, bool with_stream) {
    for (std::array busy = {1.0}; busy[0] > 0;) {
      queue_.Do([&] {
        ncclResult_t state = ncclSuccess;
        SL_RETURN_IF_ERROR(Check(ncclCommGetAsyncError(world_, &state),
                                 "ncclCommGetAsyncError"));
        SL_RETURN_IF_ERROR(Check(state, call));
        const cudaError_t stream =
            with_stream ? cudaStreamQuery(queue_.stream()) : cudaSuccess;
        busy[0] =
            state == ncclInProgress || stream == cudaErrorNotReady ? 1 : 0;
        return busy[0] > 0 ? absl::OkStatus() : Checked(stream, "a kernel");
      });
      SL_RETURN_IF_ERROR(Agree(queue_.TakeStatus()));
      SL_RETURN_IF_ERROR(ranks_.AllReduce(absl::MakeSpan(busy), "busy"));
    }
    return absl::OkStatus();
  }

  // Gives a number that only this card has, and on rank 0 the world's id.
  absl::Status Prepare(double& card, ncclUniqueId& id) {
    const absl::StatusOr<void*> library =
        OpenLibrary(Cat("libnccl.so.", NCCL_MAJOR));
    if (!library.ok()) {
      return WithContext(
          "several GPUs need NCCL; install it, or add its folder to "
          "LD_LIBRARY_PATH",
          library.status());
    }
#define SL_FIND_CALL(name) SL_RETURN_IF_ERROR(FindCall(*library, #name, name));
    SL_NCCL_CALLS(SL_FIND_CALL)
#undef SL_FIND_CALL
    SL_RETURN_IF_ERROR(queue_.Select());
    cudaDeviceProp properties = {};
    SL_RETURN_IF_ERROR(
        SL_CUDA(cudaGetDeviceProperties, &properties, queue_.options().index));
    const std::string_view uuid(properties.uuid.bytes,
                                sizeof(properties.uuid.bytes));
    card = static_cast<double>(shapeline::internal::HashOf(uuid) >> 11);
    return ranks_.rank() == 0 ? Check(ncclGetUniqueId(&id), "ncclGetUniqueId")
                              : absl::OkStatus();
  }

  absl::Status Check(ncclResult_t result, const char* call) const {
    if (result == ncclSuccess || result == ncclInProgress)
      return absl::OkStatus();
    return absl::InternalError(Cat(call,
                                   " failed: ", ncclGetErrorString(result),
                                   "; NCCL_DEBUG=WARN says more"));
  }

  absl::Status Agree(const absl::Status& own) {
    absl::Status all = ranks_.Agree(own);
    if (!all.ok()) Abort();
    return all;
  }

  // Unlike ncclCommDestroy, it never waits for the other ranks.
  void Abort() {
    if (world_ != nullptr) ncclCommAbort(std::exchange(world_, nullptr));
  }

  // NOLINTNEXTLINE(readability-identifier-naming): NCCL's names.
  SL_NCCL_CALLS(SL_DECLARE_CALL)
  Queue& queue_;
  Ranks& ranks_;
  ncclComm_t world_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DeviceAllReduce>> CudaBackend::MakeAllReduce(
    Ranks& ranks) {
  auto all_reduce = std::make_unique<NcclAllReduce>(*queue_, ranks);
  SL_RETURN_IF_ERROR(all_reduce->Connect());
  return all_reduce;
}

}  // namespace shapeline::nn::internal::cuda

#else

// Built without NCCL's header, an all-reduce passes through the host.
absl::StatusOr<std::unique_ptr<shapeline::nn::internal::DeviceAllReduce>>
shapeline::nn::internal::cuda::CudaBackend::MakeAllReduce(Ranks& /*ranks*/) {
  return nullptr;
}

#endif
