#include "shapeline/pipeline/stages/batching/pack.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/bucket_spec.h"
#include "shapeline/pipeline/internal/open/bounds.h"
#include "shapeline/pipeline/internal/plan/generated_column.h"
#include "shapeline/pipeline/internal/plan/pack_schedule.h"

namespace shapeline {
namespace internal {
namespace {

absl::Status CheckPackOptions(const PackOptions& options) {
  constexpr int64_t kMostSteps = std::numeric_limits<int32_t>::max();
  if (options.length < 1 || options.rows < 1) {
    return Invalid("`length` and `rows` must be positive");
  }
  if (options.length > kMostSteps / options.rows) {
    return Invalid("`length` times `rows` can be at most ", kMostSteps);
  }
  if (options.max_segments < 0 || options.max_segments > options.length) {
    return Invalid("`max_segments` must be from 0 to `length`");
  }
  if (options.overlong == Overlong::kAlone) {
    return Invalid(
        "its rows have one length, so an overlong record cannot go alone; "
        "split, cut or drop it");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> FindPackedFields(const Spec& spec,
                                                  const Fields& named) {
  SL_ASSIGN_OR_RETURN(std::vector<int> fields, IndicesOf(spec, named));
  for (int i = 0; named.names().empty() && i < std::ssize(spec.fields); ++i) {
    if (spec.fields[i].rank() > 0 && spec.fields[i].axes[0].has_lengths())
      fields.push_back(i);
  }
  if (fields.empty()) {
    return Invalid(
        "no field's first axis has lengths; name the `fields` to pack");
  }
  const FieldSpec& first = spec.fields[fields.front()];
  for (const int index : fields) {
    const FieldSpec& field = spec.fields[index];
    SL_RETURN_IF_ERROR(RequirePlanned(field, 0));
    // Open can compare only lengths that are the same in every epoch.
    if (!field.axes[0].SameAs(first.axes[0]) &&
        (AxisAccess::IsRandom(field.axes[0]) ||
         AxisAccess::IsRandom(first.axes[0]))) {
      return Invalid("the first axes of ", first, " and ", field,
                     " differ; Select one of them");
    }
  }
  return fields;
}

// The length that all these fields of a record have.
absl::StatusOr<int64_t> LengthOf(OpenContext& context, OpenWorker& worker,
                                 const std::vector<int>& fields, int64_t id) {
  int64_t length = kAny;
  for (const int field : fields) {
    SL_ASSIGN_OR_RETURN(
        const Shape extents,
        context.input().columns[field]->Extents(worker.longest, {id}));
    if (length != kAny && extents[0] != length) {
      const Spec& spec = context.node().inputs.front()->spec;
      return BadData(Quote(spec.fields[fields.front()].name),
                     " has the length ", length, ", but ",
                     Quote(spec.fields[field].name), " has ", extents[0],
                     "; fields are packed along one axis");
    }
    length = extents[0];
  }
  return length;
}

// Whether loading each piece of the record would compute all of it anew.
bool IsCostlyToSplit(OpenWorker& worker, const Column& column, int64_t id) {
  return column.provenance()
             ->FindRecomputation(worker.longest, {id}, Access::kWindowPerPart)
             .values > 0;
}

absl::StatusOr<Records> CheckLengths(OpenContext& context,
                                     const PackOptions& options,
                                     const std::vector<int>& fields) {
  const Records& input = context.input();
  std::vector<uint8_t> dropped(options.overlong == Overlong::kDrop ? input.count
                                                                   : 0);
  std::atomic<bool> costly = false;
  const auto check = [&](OpenWorker& worker, int64_t id) {
    SL_ASSIGN_OR_RETURN(const int64_t length,
                        LengthOf(context, worker, fields, id));
    if (length <= options.length) return absl::OkStatus();
    if (options.overlong == Overlong::kDrop) {
      worker.counts.Add(kOverlongDropped);
      dropped[id] = 1;
    } else if (options.overlong == Overlong::kCut) {
      worker.counts.Add("overlong records cut");
      worker.counts.Add("steps cut from overlong records",
                        length - options.length);
    } else if (options.overlong == Overlong::kSplit) {
      worker.counts.Add("overlong records split");
      if (length / options.length > Recomputation::kTolerated &&
          IsCostlyToSplit(worker, *input.columns[fields.front()], id)) {
        costly = true;
      }
    } else {
      return BadData(
          "it has the length ", length, ", beyond a row's ", options.length,
          "; raise `length`, or set `overlong` to split, cut or drop");
    }
    return absl::OkStatus();
  };
  SL_ASSIGN_OR_RETURN(const RecordErrors errors, context.ForEach(input, check));
  if (costly) {
    context.Warn(
        "some records are split into many pieces, and are computed whole for "
        "each; put Cache before it");
  }
  return context.Reject(input, errors, {dropped.begin(), dropped.end()});
}

}  // namespace

StageInfo PackStageInfo(std::string_view kind, const PackOptions& options) {
  const std::vector<std::string>& names = options.fields.names();
  std::string text =
      Cat(kind, '(', Join(names, ", "), names.empty() ? "" : ": ",
          "length=", options.length, ", rows=", options.rows);
  if (options.max_segments != 0)
    text += Cat(", max_segments=", options.max_segments);
  if (options.overlong == Overlong::kDrop) text += ", overlong=drop";
  if (options.overlong == Overlong::kSplit) text += ", overlong=split";
  if (options.overlong == Overlong::kCut) text += ", overlong=cut";
  if (options.constant_steps) text += ", constant_steps";
  return {Cat(text, Padding{.values = options.pad_values}.Describe(), ')'),
          {stage_name::Pack(kind, options), stage_name::ExactOptions(options)}};
}

absl::StatusOr<std::vector<int>> PackSpec(Spec& spec,
                                          const PackOptions& options) {
  SL_RETURN_IF_ERROR(CheckPackOptions(options));
  SL_ASSIGN_OR_RETURN(std::vector<int> fields,
                      FindPackedFields(spec, options.fields));
  const PackedAxes packed = {
      Axis::Padded("steps", options.length),
      options.max_segments > 0 ? Axis::Padded("segments", options.max_segments)
                               : Axis::Variable("segments", 0, options.length)};
  for (int index = 0; index < std::ssize(spec.fields); ++index) {
    FieldSpec& field = spec.fields[index];
    ForgetPartLengths(field);
    const bool along_steps = std::ranges::count(fields, index) > 0;
    if (!FixedExtents(field, along_steps ? 1 : 0)) {
      return Invalid(field, " varies along an axis that is not packed; ",
                     along_steps ? "Transpose it, or Pad that axis"
                                 : "Pad it, or Select the other fields");
    }
    if (along_steps) {
      field.axes.erase(field.axes.begin());
    } else if (field.rank() + 2 > kMaxRank) {
      return Invalid(field, " has too many axes");
    }
    field.axes.insert(
        field.axes.begin(),
        {Axis(options.rows), along_steps ? packed.steps : packed.segments});
  }
  spec.batched = true;
  spec.packed = packed;
  spec.row_order = RowOrder::kShuffled;
  SL_RETURN_IF_ERROR(
      PaddingSpec(spec, {.values = options.pad_values}).status());
  return fields;
}

absl::StatusOr<Records> OpenPack(OpenContext& context,
                                 const PackOptions& options,
                                 const std::vector<int>& fields) {
  SL_ASSIGN_OR_RETURN(Records records, CheckLengths(context, options, fields));
  Batching batching = {.schedule = {}, .stage = context.node().label};
  // The spec bounds the segments of a row, if any field has them as an axis.
  if (fields.size() < records.columns.size() && records.count > 0 &&
      options.overlong != Overlong::kSplit) {
    SL_ASSIGN_OR_RETURN(
        const Bounds bounds,
        FindBounds(context, records, fields.front(), WantedBounds::kShortest));
    batching.max_segments =
        options.length /
        std::clamp<int64_t>(bounds.shortest[0], 1, options.length);
  }
  const Planner planner = [options, order = records.order,
                           lengths = records.columns[fields.front()]](
                              Scratch& scratch, const PlanRequest& request) {
    return SchedulePacks(options, order, *lengths, scratch, request);
  };
  SL_ASSIGN_OR_RETURN(batching.schedule,
                      ScheduleSteps(planner, records, context.hashes().seed,
                                    {.constant = options.constant_steps}));
  records.batching = std::move(batching);
  return records;
}

namespace {

absl::Status BuildPack(Node& node, const PackOptions& options) {
  SL_ASSIGN_OR_RETURN(const std::vector<int> fields,
                      PackSpec(node.spec, options));
  const std::vector<Axis>& axes = node.spec.fields[fields.front()].axes;
  const FieldSpec segments = {
      .name = "segments",
      .dtype = DType::kI32,
      .axes = {axes[0], axes[1]},
      .range =
          ValueRange{0, 1 + (options.max_segments > 0 ? options.max_segments
                                                      : options.length)}};
  FieldSpec positions = segments;
  positions.name = "positions";
  positions.range = {0, options.length};
  for (const FieldSpec& added : {segments, positions}) {
    if (node.spec.IndexOf(added.name).ok()) {
      return Invalid("it adds a field ", Quote(added.name),
                     ", but there is one already; Rename that");
    }
    node.spec.fields.push_back(added);
  }
  node.lineage.DrawOrder();
  node.open = [options,
               fields](OpenContext& context) -> absl::StatusOr<Records> {
    SL_ASSIGN_OR_RETURN(Records records, OpenPack(context, options, fields));
    for (const auto kind : {GeneratedColumn::Kind::kSegments,
                            GeneratedColumn::Kind::kPositions}) {
      records.columns.push_back(std::make_shared<GeneratedColumn>(
          kind, DType::kI32,
          std::vector<GeneratedColumn::Extent>{
              {records.columns[fields.front()], 0}}));
    }
    return records;
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::Pack(const PackOptions& options, Where where) const {
  return internal::AddStage(
      internal::PackStageInfo("Pack", options), where, {*this},
      [&](internal::Node& node) { return internal::BuildPack(node, options); });
}

}  // namespace shapeline
