// The options of a Dataset's stages.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/pipeline/fields.h"

namespace shapeline {

// Makes a key, or a group's name, from a key. Called from many threads.
using KeyFunction = std::function<std::string(std::string_view key)>;

struct MapOptions {
  // Names for the outputs; a field that has such a name is replaced. By default
  // the outputs replace the first inputs. Other fields stay.
  Fields into = {};
  // For messages, diagrams and reports. It changes no batch and no state.
  std::string name = {};
};

struct UnbatchOptions {
  // The fields to split along their first axis; by default all but scalars.
  // The others are repeated for each part.
  Fields fields = {};
};

struct ShuffleOptions {
  // Mix the parts of this many records at a time, such as the frames of 8
  // files, so that each is decoded once; up to twice as many are held in
  // memory. 0 mixes all.
  int64_t sources = 0;
  // Shuffles with different names give different orders for one seed.
  std::string name = {};

  // For storage where requests are slow: keep the order shard-local, mixing at
  // most this many records at a time. Each window is 8 runs of neighbouring
  // records, from random places. 0 mixes all. On slow storage, the bytes of two
  // windows of each of this rank's streams are held in memory.
  int64_t window = 0;
  // With a `window`: how many streams of windows take turns to give a batch.
  // If the number of ranks divides it, no two ranks fetch the same bytes.
  int64_t streams = 8;
};

// What becomes of an epoch's last rows when they do not fill a batch.
enum class Remainder : uint8_t {
  kFill,   // With filler rows of weight 0, so that the size is fixed.
  kShort,  // A smaller batch.
  kDrop,   // Dropped, and counted.
};

// What pads each of these fields, in place of zero. The field also holds that
// value throughout filler rows, so a loss that ignores it ignores those.
using PadValues = std::map<std::string, double>;

// For each of these fields, the name of a bool field to add. It has the rows
// and the field's axes with lengths, and is false in padding and in filler
// rows.
using Masks = std::map<std::string, std::string>;

struct BatchOptions {
  Remainder remainder = Remainder::kFill;

  PadValues pad_values = {};
  // Pad before a row's values, and not after them.
  bool pad_left = false;
  // Round padded lengths up to a multiple of this.
  int64_t pad_to_multiple = 1;
  Masks masks = {};
};

// What becomes of a record beyond the budget, the last boundary or the length
// of a packed row.
enum class Overlong : uint8_t {
  kError,  // A bad record.
  kDrop,   // Dropped, and counted.
  kAlone,  // Only in buckets: a batch of its own, and counted.
  kSplit,  // Only in Pack: as many segments as it needs, and counted.
  kCut,    // Only in Pack: its end is dropped, and counted.
};

// Give either `budget`, or `boundaries` and `batch_sizes`.
struct BucketOptions {
  // Records are grouped by the first axis of this field that has lengths.
  std::string field = {};

  // Rows times padded length never exceeds this.
  int64_t budget = 0;
  // With a budget: the most rows in a batch, or 0 for no limit.
  int64_t max_rows = 0;
  // With a budget: a second field to group by, with a budget of its own.
  std::string second_field = {};
  int64_t second_budget = 0;
  // With a budget: pad each grouped axis to one of at most this many lengths,
  // chosen from the data, and fill short batches, so that few shapes occur.
  int padded_lengths = 0;

  // Bucket i takes the lengths above boundary i - 1, up to and including
  // boundary i, in batches of batch_sizes[i].
  std::vector<int64_t> boundaries = {};
  std::vector<int64_t> batch_sizes = {};
  // With boundaries: pad to the boundary, and fill short batches.
  bool pad_to_boundary = false;

  // Cut the ends of a batch's rows to its shortest instead of padding, in every
  // field that shares the axis.
  bool trim = false;
  Overlong overlong = Overlong::kError;

  // As in BatchOptions. A budget counts the rounded lengths.
  PadValues pad_values = {};
  bool pad_left = false;
  int64_t pad_to_multiple = 1;
  Masks masks = {};

  // With a budget: group by the field's first two axes with lengths, such as
  // height and width. The budget is then for rows times padded area.
  bool both_axes = false;
  // With a budget: a row of length n costs n + n * n / quadratic_length, as in
  // a model whose attention doubles the work at this length. 0 for a cost of n.
  int64_t quadratic_length = 0;
  // Order the batches in blocks of this many with similar cost. If the number
  // of ranks divides it, all ranks have similar work in each step.
  int64_t balanced_ranks = 0;
  // Give every epoch the same number of steps, by splitting some batches.
  bool constant_steps = false;
};

struct PackOptions {
  // The steps in a row, and the rows in a batch.
  int64_t length = 0;
  int64_t rows = 0;
  // The fields to put end to end along their first axis, which must be equally
  // long in all; by default those whose first axis has lengths. The others must
  // have fixed extents, and get an element for each segment of a row.
  Fields fields = {};
  // The most records in a row, or 0 for no limit. With a limit, every field has
  // a fixed shape.
  int64_t max_segments = 0;
  Overlong overlong = Overlong::kError;
  PadValues pad_values = {};
  // As in BucketOptions.
  bool constant_steps = false;
};

// Give either `field` or `group`.
struct GroupOptions {
  // A scalar integer or string that names a record's group, such as its
  // speaker.
  std::string field = {};
  // Names the group from the record's key without positions.
  KeyFunction group = {};
  // A batch has this many different groups, each in this many adjacent rows.
  int64_t groups = 0;
  int64_t rows_per_group = 0;

  // As in BatchOptions.
  PadValues pad_values = {};
  bool pad_left = false;
  int64_t pad_to_multiple = 1;
  Masks masks = {};
};

// Give either `field` or `group`, as in GroupOptions.
struct BalanceOptions {
  std::string field = {};
  KeyFunction group = {};
  // A class of n records gets a share in proportion to n^(1 / temperature). So
  // 1 keeps the data's shares, and the default makes them equal.
  double temperature = std::numeric_limits<double>::infinity();
  // The records in an epoch; by default as many as the data has.
  int64_t size = 0;
};

struct LanesOptions {
  // Counted over all ranks.
  int64_t rows = 0;
  // The steps that a row takes from its sequence in each batch.
  int64_t length = 0;
  // The fields that run along the sequence; by default all but scalars.
  Fields fields = {};
  // Keep each sequence's last, short window, padded and with its true length,
  // and fill lanes that end early. By default both tails are dropped and
  // counted.
  bool keep_tails = false;
};

struct SplitOptions {
  // The share of groups to hold out.
  double fraction = 0.1;
  // Names a record's group, such as its speaker, from its key without
  // positions. By default each file is a group, with all its frames.
  KeyFunction group = {};
  // Splits with different names are independent.
  std::string name = {};
  // In place of `group`: a scalar integer or string field that names the group.
  std::string field = {};
};

// States that one axis is `multiple` times another in every record.
struct EqualAxes {
  std::string field = {};
  int axis = 0;
  std::string other_field = {};
  int other_axis = 0;
  int64_t multiple = 1;
};

struct CacheOptions {
  // Of memory. What does not fit is loaded each time: from `folder`, or else
  // anew, which is counted.
  int64_t max_bytes = int64_t{1} << 30;
  // Accept random fields, and give one draw of them in every epoch and for
  // every seed.
  bool freeze_random = false;
  // A local or mounted folder that keeps what earlier stages compute, for all
  // ranks and later runs. Their functions then need a version. It never changes
  // a batch or a state. Nothing is removed from it; deleting it is always safe.
  std::string folder = {};
};

struct JoinOptions {
  // Taken off each key's last part before matching, where present.
  std::vector<std::string> strip_prefixes = {};
  std::vector<std::string> strip_suffixes = {};
  // Applied after that.
  KeyFunction key = {};
  // Drop and count records without a partner. By default they are bad records.
  bool drop_unmatched = false;
};

struct MixOptions {
  // One for each dataset. They need not sum to 1.
  std::vector<double> weights = {};
  // The records in an epoch.
  int64_t size = 0;
  // If positive, each weight is raised to the power 1 / temperature. Then the
  // weights are by default the datasets' sizes, and `size` their sum.
  double temperature = 0;
};

}  // namespace shapeline
