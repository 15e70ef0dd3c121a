// What Concat and Mix have in common.
#pragma once

#include <bit>
#include <vector>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

// The spec rule: a spec that holds for the records of every input.
absl::Status UniteSpecs(Node& node);

// The orders of all inputs, over the ids that UniteRecords gives their records.
class Branches {
 public:
  explicit Branches(OpenContext& context);

  int64_t size() const { return std::ssize(branches_); }
  const Offsets& ids() const { return ids_; }
  uint64_t fingerprint() const { return fingerprint_; }
  Variation variation() const;

  int64_t Size(Scratch& scratch, int64_t branch, uint64_t pass) const {
    return branches_[branch].order->Size(scratch, PassOf(branch, pass));
  }
  Visit At(Scratch& scratch, int64_t branch, uint64_t pass,
           int64_t position) const {
    Visit visit =
        branches_[branch].order->At(scratch, PassOf(branch, pass), position);
    visit.id += ids_.start(branch);
    return visit;
  }

 private:
  struct Branch {
    OrderPtr order;
    uint64_t stride;
    uint64_t offset;
  };

  // A pass of a branch is no pass of another, so that a dataset that is given
  // twice has its own draws each time.
  uint64_t PassOf(int64_t branch, uint64_t pass) const {
    const auto& [order, stride, offset] = branches_[branch];
    // Below dozens of Concats, the stride would shift the pass out of the word,
    // and epochs would repeat.
    return std::countl_zero(pass) < std::countr_zero(stride)
               ? HashOf(pass, branch)
               : pass * stride + offset;
  }

  // Adds the inputs of `node`, and returns their fingerprint. Stages that were
  // flattened give the same passes and fingerprint as if they had been opened.
  uint64_t Add(OpenContext& context, const Node& node, uint64_t stride,
               uint64_t offset);

  std::vector<Branch> branches_;
  Offsets ids_;
  uint64_t fingerprint_;
};

// The records of all inputs, one after another, in `order`.
Records UniteRecords(OpenContext& context, const Branches& branches,
                     OrderPtr order);

}  // namespace shapeline::internal
