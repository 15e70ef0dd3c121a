#include "shapeline/train/communicator.h"

#include <utility>

#include "shapeline/train/internal/backend/ranks.h"

namespace shapeline::nn {

Communicator::Communicator() : ranks_(std::make_shared<internal::Ranks>()) {}

Communicator::Communicator(std::shared_ptr<internal::Ranks> ranks)
    : ranks_(std::move(ranks)) {}

int Communicator::rank() const { return ranks_->rank(); }

int Communicator::ranks() const { return ranks_->count(); }

absl::Status Communicator::Agree(const absl::Status& own) const {
  return ranks_->Agree(own);
}

}  // namespace shapeline::nn
