#pragma once

#include <memory>

#include "absl/status/status.h"

namespace shapeline::nn {
namespace internal {
class Ranks;
}

// The processes that train one model together. It is a cheap handle; use it
// from the thread that made it. train/mpi/mpi_communicator.h makes one.
//
// A call that ranks make together must come on all of them, in the same order.
// If one rank fails instead, or drops its last handle, the others get an error
// and never wait for it. That error stays: each later call gives it again.
class Communicator {
 public:
  // One process alone.
  Communicator();
  explicit Communicator(std::shared_ptr<internal::Ranks> ranks);

  // For LoaderOptions.
  int rank() const;
  int ranks() const;

  // Called together: ok if all ranks' statuses are, and otherwise the error of
  // the lowest rank that has one. A rank may pass an error at any time.
  absl::Status Agree(const absl::Status& own) const;

 private:
  friend class internal::Ranks;

  std::shared_ptr<internal::Ranks> ranks_;
};

}  // namespace shapeline::nn
