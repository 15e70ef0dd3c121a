#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shapeline/pipeline/diagram.h"
#include "shapeline/pipeline/errors.h"
#include "shapeline/pipeline/fields.h"
#include "shapeline/pipeline/function_op.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/pipeline/op.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/stage_options.h"
#include "shapeline/pipeline/where.h"

namespace shapeline {
namespace internal {
struct Node;
}
struct DatasetSplit;

// A recipe for records, as a graph of stages:
//
//   Dataset frames = ListFiles("corpus/*.wav", {.field = "audio"})
//                        .Map("audio", DecodeAudio({.rate = 16000}))
//                        .Map("audio", Frame({.length = 10000}))
//                        .Unbatch()
//                        .Shuffle()
//                        .Batch(16);
//   absl::StatusOr<Loader> loader = frames.Open({.seed = 7});
//
// It is a cheap immutable value, safe to share between threads, and building it
// does no I/O. It carries its first error, which every later stage and Open
// pass on. Only MapBatch, Rename, Select, Take and Skip may follow a stage that
// batches.
// Functions given to a stage are called from many threads at once.
class Dataset {
 public:
  // A dataset that carries `error`.
  explicit Dataset(absl::Status error);
  explicit Dataset(std::shared_ptr<const internal::Node> node);

  const absl::Status& status() const { return status_; }

  // Has no fields unless status() is ok.
  const Spec& spec() const;

  // Every stage with its spec, and that as text.
  Diagram diagram() const;
  std::string Explain() const { return diagram().ToString(); }

  // Lists files, reads their headers and checks every record's extents. The
  // error lists all bad records.
  absl::StatusOr<Loader> Open(const LoaderOptions& options = {}) const;

  // Stages that change fields.

  Dataset Map(const Fields& fields, OpPtr op, const MapOptions& options = {},
              Where where = Where::current()) const;

  // Runs a function over typed views; see function_op.h.
  template <detail::UserFunction Function>
  Dataset Map(const Fields& fields, Function function,
              const FunctionOptions& options = {},
              Where where = Where::current()) const {
    return Map(fields, detail::MakeFunctionOp(std::move(function), options),
               {.into = options.into}, where);
  }

  // The same for a function whose types are known only at run time.
  Dataset Map(const Fields& fields, DynamicFunction function,
              const FunctionOptions& options = {},
              Where where = Where::current()) const;

  Dataset Rename(std::string_view from, std::string_view to,
                 Where where = Where::current()) const;

  // Keeps these fields, in this order. The others are never loaded.
  Dataset Select(const Fields& fields, Where where = Where::current()) const;

  // Open checks the statement on every record, and later stages rely on it.
  Dataset DeclareEqual(const EqualAxes& axes,
                       Where where = Where::current()) const;

  // Adds the fields of a record of `partners`, drawn anew for each record and
  // epoch.
  Dataset Draw(const Dataset& partners, Where where = Where::current()) const;

  // Keeps records in memory once they have been loaded, and with a `folder`,
  // on disk.
  Dataset Cache(const CacheOptions& options = {},
                Where where = Where::current()) const;

  // Stages that change records.

  // One record for each index of the first axis, which must be equally long in
  // all the fields that are split. Its key gains that index.
  Dataset Unbatch(const UnbatchOptions& options = {},
                  Where where = Where::current()) const;

  // One record that holds all records end to end, in the epoch's order, for
  // Frame or Lanes. It is read by window, never built whole for those.
  Dataset Splice(Where where = Where::current()) const;

  // Keeps the records for whose key `keep` is true.
  Dataset Filter(std::function<bool(std::string_view key)> keep,
                 Where where = Where::current()) const;

  // Keeps the records for which `keep` is true. It takes either a `const
  // Shape&` for each field, which loads nothing, or views as for Map, which
  // loads every record once in Open.
  template <detail::UserFunction Function>
  Dataset Filter(const Fields& fields, Function keep,
                 const FilterOptions& options = {},
                 Where where = Where::current()) const {
    if constexpr (constexpr int kShapes = detail::ShapeParameters<Function>();
                  kShapes > 0) {
      return FilterByShapes(
          fields, kShapes,
          detail::SpreadShapes(std::move(keep),
                               std::make_index_sequence<kShapes>()),
          where);
    } else {
      return FilterByOp(
          fields, detail::MakePredicateOp(std::move(keep), options), where);
    }
  }

  // Those two kinds of Filter, for any number and type of fields.
  Dataset FilterExtents(const Fields& fields, ExtentsPredicate keep,
                        Where where = Where::current()) const;
  Dataset FilterValues(const Fields& fields, ValuesPredicate keep,
                       const FilterOptions& options = {},
                       Where where = Where::current()) const;

  // Two datasets with no group in common. A group's side follows from a hash
  // of its name, whatever the seed, the order and the other groups; except that
  // a side that would be empty gets the nearest group.
  DatasetSplit Split(const SplitOptions& options = {},
                     Where where = Where::current()) const;

  // Stages that change the order.

  // A permutation of all records, fresh in each epoch. It needs no buffer.
  // Open refuses one that would decode large files again for each of their
  // frames: set `sources`, or Cache them.
  Dataset Shuffle(const ShuffleOptions& options = {},
                  Where where = Where::current()) const;

  // The first `count` records or batches, or all if there are fewer.
  Dataset Take(int64_t count, Where where = Where::current()) const;

  // All but the first `count`. Refused after a shuffle, where it and Take would
  // split the records differently in each epoch: use Split.
  Dataset Skip(int64_t count, Where where = Where::current()) const;

  // `count` passes in each epoch, each with fresh orders and draws.
  Dataset Repeat(int64_t count, Where where = Where::current()) const;

  // A shuffled sample in which each class has its exact share of every epoch.
  // A class goes on where the last epoch left it, and starts a fresh pass, with
  // fresh draws, when it runs out. Open reads every record's class.
  Dataset BalanceClasses(const BalanceOptions& options,
                         Where where = Where::current()) const;

  // Stages that batch. Axes with lengths are padded, by default with zeros.

  Dataset Batch(int64_t size, const BatchOptions& options = {},
                Where where = Where::current()) const;

  // Batches of records of similar length. Their members and their order are
  // fresh in each epoch, and no record is left over.
  Dataset BucketByLength(const BucketOptions& options,
                         Where where = Where::current()) const;

  // Batches of P groups by K records, fresh in each epoch. Every record appears
  // in each epoch; where a group runs out, its records are repeated with fresh
  // draws, and counted. Open reads every record's group.
  Dataset BatchByGroup(const GroupOptions& options,
                       Where where = Where::current()) const;

  // Puts whole records end to end into rows of one length, which are fresh in
  // each epoch. It adds two i32 fields: "segments" numbers a row's records from
  // 1, and "positions" counts the steps of each from 0. Both are 0 in padding.
  // See BatchLayout::segments.
  Dataset Pack(const PackOptions& options,
               Where where = Where::current()) const;

  // Pack, with just the i64 fields that a causal model of Hugging Face's
  // Transformers takes: "input_ids", "position_ids", and unshifted "labels"
  // that are -100 in padding and at the start of each segment. `fields` names
  // the ids and perhaps the labels; by default "input_ids", and "labels" if
  // there is one.
  Dataset PackForTransformers(const PackOptions& options,
                              Where where = Where::current()) const;

  // Cuts the records into windows and deals runs of them to rows, so that row i
  // of a batch continues row i of the last unless Batch::resets says otherwise.
  // State must not be carried through a filler row either.
  Dataset Lanes(const LanesOptions& options,
                Where where = Where::current()) const;

  // Stages that change batches.

  // As Map, on whole padded batches: each field has its rows first. A random op
  // draws anew for each batch and epoch. Each axis of an output is a number or
  // an axis of an input, with that axis's lengths: whatever the op writes
  // beyond them becomes padding again. To the op, filler rows are copies of a
  // real row, or after Pack all padding. Its errors are never skipped.
  Dataset MapBatch(const Fields& fields, OpPtr op,
                   const MapOptions& options = {},
                   Where where = Where::current()) const;

  template <detail::UserFunction Function>
  Dataset MapBatch(const Fields& fields, Function function,
                   const FunctionOptions& options = {},
                   Where where = Where::current()) const {
    return MapBatch(fields,
                    detail::MakeFunctionOp(std::move(function), options),
                    {.into = options.into}, where);
  }

  Dataset MapBatch(const Fields& fields, DynamicFunction function,
                   const FunctionOptions& options = {},
                   Where where = Where::current()) const;

 private:
  friend struct internal::Node;

  Dataset FilterByShapes(const Fields& fields, int shapes,
                         ExtentsPredicate keep, Where where) const;
  Dataset FilterByOp(const Fields& fields, OpPtr keep, Where where) const;

  absl::Status status_;
  std::shared_ptr<const internal::Node> node_;
};

struct DatasetSplit {
  Dataset kept;
  Dataset held_out;
};

// Record i has the fields of record i of every dataset. Their keys must agree:
// Zip never realigns. Branches that were shuffled separately are refused.
//
// Here and in Join, a random Map that was added once draws once for all the
// branches that follow it. Maps that were added separately draw separately.
Dataset Zip(const std::vector<Dataset>& datasets,
            Where where = Where::current());

// Pairs records by key, in the first dataset's order and under its keys. The
// error lists all missing and duplicate keys.
Dataset Join(const std::vector<Dataset>& datasets,
             const JoinOptions& options = {}, Where where = Where::current());

// One dataset after another. They must have the same fields.
Dataset Concat(const std::vector<Dataset>& datasets,
               Where where = Where::current());

// Interleaves the datasets evenly, each with its exact share of every epoch
// (by largest remainders). Each goes on where the last epoch left it, and
// starts a fresh pass when it runs out.
Dataset Mix(const std::vector<Dataset>& datasets, const MixOptions& options,
            Where where = Where::current());

}  // namespace shapeline
