#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/pipeline/dataset.h"

namespace shapeline {
namespace internal {
struct StreamGraph;
struct StreamCore;
}  // namespace internal

// Takes a generator's records.
class Emitter {
 public:
  // One tensor for each field, checked against its spec. Waits while the
  // consumer is behind. Returns false once no more are wanted, and the
  // generator should then return.
  virtual bool Emit(std::vector<Tensor> record) = 0;

  // A generator that waits for something else must wake on this, since a range
  // of batches waits for its generator to return when it is destroyed.
  virtual std::stop_token stop_token() const = 0;

 protected:
  ~Emitter() = default;
};

// Emits one epoch's records, on a thread of its own. It may never end.
using Generator = std::function<absl::Status(Emitter&)>;

// An opened Stream. Each NextEpoch runs the generator anew, with fresh draws.
class StreamLoader final : public BatchSource {
 public:
  explicit StreamLoader(std::shared_ptr<internal::StreamCore> core);

  const Spec& spec() const override;
  Epoch NextEpoch() override;
  Report report() const override;

  // As Loader::Close. It also waits for the generator to return.
  void Close();

 private:
  std::shared_ptr<internal::StreamCore> core_;
};

struct StreamWindow {
  // How many records are held at a time.
  int64_t records = 1024;
};

// Records that cannot be indexed, with the same ops and batches as a Dataset's.
// It has no step count, no resuming and one rank, and its errors show when a
// record arrives. A record's key is its number. Results do not depend on the
// number of threads, which all Maps and Filters share.
class Stream {
 public:
  explicit Stream(absl::Status error);
  explicit Stream(std::shared_ptr<const internal::StreamGraph> graph);

  const absl::Status& status() const { return status_; }
  const Spec& spec() const;
  Diagram diagram() const;
  std::string Explain() const { return diagram().ToString(); }

  absl::StatusOr<StreamLoader> Open(const LoaderOptions& options = {}) const;

  Stream Map(const Fields& fields, OpPtr op, const MapOptions& options = {},
             Where where = Where::current()) const;

  template <detail::UserFunction Function>
  Stream Map(const Fields& fields, Function function,
             const FunctionOptions& options = {},
             Where where = Where::current()) const {
    return Map(fields, detail::MakeFunctionOp(std::move(function), options),
               {.into = options.into}, where);
  }

  Stream Map(const Fields& fields, DynamicFunction function,
             const FunctionOptions& options = {},
             Where where = Where::current()) const;

  // `keep` takes views, as for Map.
  template <detail::UserFunction Function>
  Stream Filter(const Fields& fields, Function keep,
                Where where = Where::current()) const {
    return FilterByOp(fields, detail::MakePredicateOp(std::move(keep), {}),
                      where);
  }

  Stream FilterValues(const Fields& fields, ValuesPredicate keep,
                      Where where = Where::current()) const;

  Stream Unbatch(const UnbatchOptions& options = {},
                 Where where = Where::current()) const;

  // Fills the window, and then gives a random record of it for each that
  // arrives. No record comes more than a window early, so this does not mix a
  // sorted source.
  Stream Shuffle(const StreamWindow& window,
                 Where where = Where::current()) const;

  // The first `count` records or batches; the generator is then told to stop.
  Stream Take(int64_t count, Where where = Where::current()) const;

  Stream Batch(int64_t size, const BatchOptions& options = {},
               Where where = Where::current()) const;

  // Groups each window of records as a Dataset groups an epoch.
  Stream BucketByLength(const BucketOptions& options,
                        const StreamWindow& window = {},
                        Where where = Where::current()) const;

 private:
  friend struct internal::StreamGraph;

  Stream FilterByOp(const Fields& fields, OpPtr keep, Where where) const;

  absl::Status status_;
  std::shared_ptr<const internal::StreamGraph> graph_;
};

// Stream lines = FromGenerator(
//     {{.name = "line", .dtype = DType::kString}}, [](Emitter& out) {
//       for (Array<std::string> line({}); std::getline(std::cin, line());) {
//         if (!out.Emit({line.tensor()})) break;
//       }
//       return absl::OkStatus();
//     });
Stream FromGenerator(std::vector<FieldSpec> fields, Generator generator,
                     Where where = Where::current());

}  // namespace shapeline
