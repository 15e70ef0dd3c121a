// What Concat and Mix have in common.
#pragma once

#include <vector>

#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline::internal {

// The spec rule: a spec that holds for the records of every input.
absl::Status UniteSpecs(Node& node);

// The orders of all inputs, over the ids that Unite gives their records.
class Branches {
 public:
  explicit Branches(const std::vector<Records>& inputs);

  int64_t size() const { return std::ssize(orders_); }
  const Offsets& ids() const { return ids_; }
  Variation variation() const;

  // A pass of a branch is no pass of another, so that a dataset that is given
  // twice has its own draws each time.
  int64_t Size(Scratch& scratch, int64_t branch, uint64_t pass) const {
    return orders_[branch]->Size(scratch, pass * size() + branch);
  }
  Visit At(Scratch& scratch, int64_t branch, uint64_t pass,
           int64_t position) const {
    Visit visit =
        orders_[branch]->At(scratch, pass * size() + branch, position);
    visit.id += ids_.start(branch);
    return visit;
  }

 private:
  std::vector<OrderPtr> orders_;
  Offsets ids_;
};

// The records of all inputs, one after another, in `order`.
Records Unite(Opening& opening, OrderPtr order);

}  // namespace shapeline::internal
