#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/pipeline/report.h"
#include "shapeline/pipeline/spec.h"

namespace shapeline {

// A single-pass range of absl::StatusOr<Batch>, which ends after an error. It
// keeps alive all that it needs, and loads ahead until it is destroyed. In the
// child of a fork() it gives an error, and may be destroyed.
class Epoch {
 public:
  // The next batch or error, or nothing at the end.
  using Item = std::optional<absl::StatusOr<Batch>>;

  class Iterator {
   public:
    using value_type = absl::StatusOr<Batch>;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Epoch* epoch) : epoch_(epoch) { ++*this; }

    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): not at the end.
    const value_type& operator*() const { return *item_; }
    Iterator& operator++() {
      item_.reset();  // Frees its memory for the next batch.
      item_ = epoch_->Next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !item_; }

   private:
    Epoch* epoch_;
    Item item_;
  };

  using Wait = std::function<bool(std::chrono::nanoseconds timeout)>;

  explicit Epoch(std::function<Item()> next) : next_(std::move(next)) {}
  Epoch(std::function<Item()> next, Wait wait)
      : next_(std::move(next)), wait_(std::move(wait)) {}
  Epoch(Epoch&&) = default;
  Epoch& operator=(Epoch&&) = default;

  Iterator begin() { return Iterator(this); }
  std::default_sentinel_t end() const { return {}; }

  // For loops that do not use the iterator.
  Item Next() {
    Item item = next_ ? next_() : std::nullopt;
    if (item && item->ok()) return item;
    next_ = nullptr;
    // Letting go of a range waits for its threads, which Close must not make
    // the consumer do.
    if (!item || !absl::IsCancelled(item->status())) wait_ = nullptr;
    return item;
  }

  // Waits until Next would return at once, but no longer than `timeout`, and
  // says whether it would. It consumes nothing. A range that was made without a
  // Wait always says yes.
  bool WaitFor(std::chrono::nanoseconds timeout) {
    return !next_ || !wait_ || wait_(timeout);
  }

  // For a range of one batch, or a look at one: `loader.NextEpoch().First()`.
  absl::StatusOr<Batch> First() && {
    return Next().value_or(absl::OutOfRangeError("the epoch has no batch"));
  }

 private:
  std::function<Item()> next_;
  Wait wait_;
};

// What a trainer needs of a Loader or a StreamLoader. Use one from one thread
// at a time.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual const Spec& spec() const = 0;

  // The batches that the current epoch has left, or else the next epoch's. An
  // earlier range that is still in use ends with an error.
  virtual Epoch NextEpoch() = 0;

  virtual Report report() const = 0;

  // Checks once that the field has this type and these extents.
  template <Element T, int64_t... Extents>
  absl::StatusOr<Binding<T, Extents...>> Bind(std::string_view field) const {
    const absl::StatusOr<FieldSpec> found = spec().Find(field);
    if (!found.ok()) return found.status();
    absl::Status fits = found->Expect(kDTypeOf<T>, {Extents...});
    if (!fits.ok()) return fits;
    return Binding<T, Extents...>(field);
  }

 protected:
  BatchSource() = default;
  BatchSource(BatchSource&&) = default;
  BatchSource& operator=(BatchSource&&) = default;
};

}  // namespace shapeline
