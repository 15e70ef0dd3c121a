#include "shapeline/pipeline/stream.h"

#include <map>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/display.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/load/loader_core.h"
#include "shapeline/pipeline/internal/load/reporting.h"
#include "shapeline/pipeline/internal/records/record_names.h"
#include "shapeline/pipeline/internal/records/value_range.h"
#include "shapeline/pipeline/stream/stream_graph.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {
namespace internal {
namespace {

absl::Status CheckRecord(const Spec& spec, const std::vector<Tensor>& record) {
  if (record.size() != spec.fields.size()) {
    return BadData("expected ", CountOf(std::ssize(spec.fields), "field"),
                   ", but found ", record.size());
  }
  std::map<uint64_t, int64_t> lengths;
  for (size_t i = 0; i < record.size(); ++i) {
    const FieldSpec& field = spec.fields[i];
    const Shape& shape = record[i].shape();
    bool fits =
        record[i].dtype() == field.dtype && shape.rank() == field.rank();
    for (int index = 0; fits && index < shape.rank(); ++index) {
      const Axis& axis = field.axes[index];
      const int64_t extent = shape[index];
      fits =
          axis.min() <= extent && extent <= axis.max() &&
          lengths.emplace(AxisAccess::Identity(axis), extent).first->second ==
              extent;
    }
    if (!fits) {
      return BadData("expected ", field, ", but found ", record[i].dtype(),
                     shape);
    }
    SL_RETURN_IF_ERROR(CheckRange(field, record[i].ref()));
  }
  return absl::OkStatus();
}

class CheckingSink final : public Sink {
 public:
  CheckingSink(const SinkSetup& setup, Spec spec)
      : setup_(setup), spec_(std::move(spec)) {}

  bool Push(StreamItem item) override {
    if (!item.error.ok()) return setup_.next.Push(std::move(item));
    const absl::Status valid = CheckRecord(spec_, item.fields);
    return setup_.next.Push(valid.ok() ? std::move(item)
                                       : item.Failed(setup_.label, valid));
  }

  void Finish() override { setup_.next.Finish(); }

 private:
  SinkSetup setup_;
  Spec spec_;
};

}  // namespace

StreamItem StreamItem::Failed(std::string_view stage,
                              const absl::Status& cause) const {
  return {.key = key, .error = WithRecord(cause, stage, [this] {
                        return NameRecord(key);
                      })};
}

void SinkSetup::Count(std::string_view what, int64_t count) const {
  const std::lock_guard lock(core.report_mutex);
  AddCount(core.report, label, what, count);
}

Stream AddStreamStage(
    const Stream& input, const StageInfo& info, const Where& where,
    absl::FunctionRef<absl::Status(Spec&, StreamStage&)> build) {
  if (!input.status().ok()) return input;
  auto graph = std::make_shared<StreamGraph>(StreamGraph::Of(input));
  const uint64_t last_id = graph->stages.empty() ? 0 : graph->stages.back().id;
  StreamStage stage = {
      Label(info.display, where), HashOf(last_id, info.identity.name), {}};
  const absl::Status built =
      graph->spec.batched && !info.accepts_batches
          ? RefuseBatches()
          : Guard([&] { return build(graph->spec, stage); });
  if (!built.ok()) return Stream(WithContext(stage.label, built));
  Diagram::Box box = StageBox(info.display, graph->spec);
  if (!graph->stages.empty()) {
    box.inputs = {static_cast<int>(graph->stages.size()) - 1};
  }
  graph->diagram.boxes.push_back(std::move(box));
  graph->stages.push_back(std::move(stage));
  return Stream(std::move(graph));
}

}  // namespace internal

Stream::Stream(absl::Status error)
    : status_(error.ok() ? internal::Invalid(
                               "a Stream was constructed from an OK status")
                         : std::move(error)),
      graph_(std::make_shared<internal::StreamGraph>()) {}

Stream::Stream(std::shared_ptr<const internal::StreamGraph> graph)
    : graph_(std::move(graph)) {}

const Spec& Stream::spec() const { return graph_->spec; }

Diagram Stream::diagram() const {
  return status_.ok() ? graph_->diagram : internal::ErrorDiagram(status_);
}

absl::StatusOr<StreamLoader> Stream::Open(const LoaderOptions& options) const {
  SL_RETURN_IF_ERROR(status_);
  auto core = std::make_shared<internal::StreamCore>();
  SL_ASSIGN_OR_RETURN(core->options, internal::Resolve(options));
  if (options.ranks != 1) {
    return internal::Invalid(
        "a Stream has one rank: without a plan, ranks "
        "could not take equal steps");
  }
  core->bad_records = internal::BadRecords(core->options);
  core->storage =
      std::make_shared<internal::Storage>(options.storage, options.index_cache);
  core->graph = *graph_;
  if (Spec& spec = core->graph.spec; !spec.batched) {
    for (FieldSpec& field : spec.fields) internal::ForgetPartLengths(field);
    core->graph.stages.push_back(internal::OneAtATime(spec));
  }
  for (const internal::StreamStage& stage : core->graph.stages) {
    core->report.stage_times.push_back({stage.label});
  }
  return StreamLoader(std::move(core));
}

Stream FromGenerator(std::vector<FieldSpec> fields, Generator generator,
                     Where where) {
  const Stream empty(std::make_shared<internal::StreamGraph>(
      internal::StreamGraph{std::move(generator), {}, {}}));
  return internal::AddStreamStage(
      empty, {.display = "FromGenerator", .identity = {"FromGenerator"}}, where,
      [&](Spec& spec, internal::StreamStage& stage) {
        if (fields.empty()) return internal::Invalid("there is no field");
        for (const FieldSpec& field : fields) {
          if (field.name.empty() || field.rank() >= kMaxRank) {
            return internal::Invalid("a field needs a name, and at most ",
                                     kMaxRank - 1, " axes");
          }
        }
        SL_RETURN_IF_ERROR(internal::AddFields(spec, fields));
        stage.make_sink = [spec](const internal::SinkSetup& setup) {
          return std::make_unique<internal::CheckingSink>(setup, spec);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
