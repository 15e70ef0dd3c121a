#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/train/communicator.h"
#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal {

// Moves numbers between processes. All of them make the same calls with the
// same sizes, and get the same bits.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int count() const = 0;

  virtual void AllReduceMin(absl::Span<int64_t> values) = 0;
  virtual void AllReduceSum(absl::Span<double> values) = 0;
  virtual absl::Status AllReduceSum(Backend& backend, Floats values,
                                    int64_t size) = 0;
  virtual void Broadcast(std::string& text, int from) = 0;
};

// A transport on which no rank is left waiting. Every exchange opens with a
// handshake of one fixed size, which a rank that has failed joins too.
class Ranks {
 public:
  // Null for one process alone, where every call is free.
  explicit Ranks(std::unique_ptr<Transport> transport = nullptr);
  ~Ranks();

  static Ranks& Of(const Communicator& communicator) {
    return *communicator.ranks_;
  }

  int rank() const { return transport_ ? transport_->rank() : 0; }
  int count() const { return transport_ ? transport_->count() : 1; }

  // As in Communicator.
  absl::Status Agree(const absl::Status& own);

  // Fails with "the ranks differ in `what`" unless all have the same hash.
  absl::Status ExpectSame(uint64_t hash, std::string_view what);

  // Each value becomes its sum over all ranks. `what` tells the exchanges
  // apart.
  absl::Status AllReduce(absl::Span<double> values, std::string_view what);
  absl::Status AllReduce(Backend& backend, Floats values, int64_t size);

  // Gives all ranks the first one's bytes.
  absl::Status Broadcast(std::string& bytes);

  // The texts of all ranks, in the order of the ranks.
  absl::StatusOr<std::vector<std::string>> AllGather(
      const std::vector<std::string>& own);

 private:
  // Sets `failure_` if a rank has an error, or another `subject`.
  absl::Status Handshake(const absl::Status& own, uint64_t subject,
                         std::string_view difference);

  std::unique_ptr<Transport> transport_;
  absl::Status failure_;
};

}  // namespace shapeline::nn::internal
