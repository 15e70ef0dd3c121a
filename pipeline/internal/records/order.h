#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "shapeline/pipeline/internal/records/offsets.h"
#include "shapeline/pipeline/internal/records/scratch.h"
#include "shapeline/pipeline/internal/records/selection.h"

namespace shapeline::internal {

// The most that can differ between two passes.
enum class Variation : uint8_t { kNothing, kOrder, kMembers, kSize };

// The records that one record turns into: none, one or many.
struct Expansion {
  // Gives the interval of their ids.
  std::function<Interval(Scratch&, const Visit&)> ids;
  // The number of ids after the expansion.
  int64_t count = 0;
  // Whether the number that a record gives differs between passes.
  bool drawn = false;
  // Set if it just keeps some records, so that two in a row can become one.
  SelectionPtr kept = nullptr;

  static Expansion Keeping(const SelectionPtr& kept);
};

// The windows of a shard-local order, as runs of positions.
struct OrderWindows {
  Offsets positions = {};
  int64_t streams = 0;  // 0 if the order is not shard-local.
};

class Order;
using OrderPtr = std::shared_ptr<const Order>;

// Which record comes at each position of a pass. It is a pure function, so any
// position can be reached without the ones before it.
class Order : public std::enable_shared_from_this<Order> {
 public:
  explicit Order(Variation variation) : variation_(variation) {}
  virtual ~Order() = default;

  Variation variation() const { return variation_; }

  virtual int64_t Size(Scratch& scratch, uint64_t pass) const = 0;
  virtual Visit At(Scratch& scratch, uint64_t pass, int64_t position) const = 0;

  // At for many positions, which `visits` give as their ids.
  virtual void AtEach(Scratch& scratch, uint64_t pass,
                      absl::Span<Visit> visits) const;

  // Whether position i holds id i, for every id.
  virtual bool identity() const { return false; }

  // The same visits, in whichever order is cheapest.
  virtual const Order& Unshuffled() const { return *this; }

  virtual OrderWindows Windows(Scratch& /*scratch*/, uint64_t /*pass*/) const {
    return {};
  }

  // This order with each record replaced by its expansion.
  virtual OrderPtr Expand(const Expansion& expansion) const;

 private:
  Variation variation_;
};

OrderPtr IdentityOrder(int64_t count);

}  // namespace shapeline::internal
