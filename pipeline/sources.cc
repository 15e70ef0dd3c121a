#include "shapeline/pipeline/sources.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/map/bound_op.h"
#include "shapeline/pipeline/internal/map/function_op.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/records/memory_column.h"

namespace shapeline {
namespace internal {
namespace {

class IndexColumn final : public StoredColumn {
 public:
  IndexColumn() : StoredColumn(DType::kI64) {}

  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override {
    return detail::RefTo(&(scratch.State<State>(this).id = visit.id), {});
  }

  absl::Status Fill(Scratch&, const Visit& visit, const Window&,
                    const MutableTensorRef& out) const override {
    *reinterpret_cast<int64_t*>(out.data) = visit.id;
    return absl::OkStatus();
  }

  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override {
    State& state = scratch.State<State>(this);
    state.ids.resize(visits.size());
    state.found.starts.resize(visits.size());
    for (size_t i = 0; i < visits.size(); ++i) {
      state.ids[i] = visits[i].id;
      state.found.starts[i] = reinterpret_cast<std::byte*>(&state.ids[i]);
    }
    return &state.found;
  }

 private:
  struct State {
    int64_t id = 0;
    std::vector<int64_t> ids;
    Addresses found;
  };
};

// Records of one type and rank, end to end.
class PackedRecords {
 public:
  PackedRecords(const detail::TensorType& type, int64_t count,
                const std::function<TensorRef(int64_t)>& record)
      : rank_(type.extents.rank()) {
    extents_.reserve(count * rank_);
    for (int64_t id = 0; id < count; ++id) {
      const Shape shape = record(id).shape;
      extents_.insert(extents_.end(), shape.begin(), shape.end());
      if (rank_ > 0) starts_.Add(shape.elements());
    }
    values_.Reset(type.dtype, {rank_ > 0 ? starts_.total() : count});
    for (int64_t id = 0; id < count; ++id) {
      Copy(record(id), values_.ref().row(Start(id)));
    }
  }

  TensorRef all() const { return values_.ref(); }

  TensorRef operator[](int64_t id) const {
    TensorRef record = all().row(Start(id));
    for (int axis = 0; axis < rank_; ++axis) {
      record.shape.push_back(extents_[id * rank_ + axis]);
    }
    return record;
  }

  uint64_t Fingerprint() const {
    uint64_t hash = HashBytes({reinterpret_cast<const char*>(extents_.data()),
                               extents_.size() * sizeof(int64_t)});
    if (all().dtype != DType::kString) {
      return HashOf(hash,
                    std::string_view(reinterpret_cast<const char*>(all().data),
                                     all().bytes()));
    }
    for (const std::string& text : all().As<std::string, kAny>()) {
      hash = HashOf(hash, text);
    }
    return hash;
  }

 private:
  int64_t Start(int64_t id) const { return rank_ > 0 ? starts_.start(id) : id; }

  int rank_;
  std::vector<int64_t> extents_;
  Offsets starts_;
  Tensor values_;
};

absl::Status BuildFromVector(const detail::TensorType& type, int64_t count,
                             const std::function<TensorRef(int64_t)>& record,
                             const FromVectorOptions& options, Node& node) {
  if (!options.keys.empty() && std::ssize(options.keys) != count) {
    return Invalid("it has ", CountOf(count, "record"), ", but ",
                   CountOf(std::ssize(options.keys), "key"));
  }
  if (type.extents.rank() >= kMaxRank) {
    return Invalid("a record has at most ", kMaxRank - 1, " axes");
  }
  const auto packed = std::make_shared<PackedRecords>(type, count, record);
  FieldSpec field = {.name = options.field,
                     .dtype = type.dtype,
                     .range = options.range,
                     .rate = options.rate};
  for (const int64_t extent : type.extents) {
    field.axes.push_back(extent != kAny
                             ? Axis(extent)
                             : Axis::Variable(field.axes.empty()
                                                  ? "length"
                                                  : Cat("axis", field.rank())));
  }
  for (int64_t id = 0; options.range && id < count; ++id) {
    const absl::Status fits = CheckRange(field, (*packed)[id]);
    if (!fits.ok()) return WithContext(Cat("record ", id), fits);
  }
  if (!options.range) field.range = RangeOf(packed->all());
  node.spec.fields = {field};
  node.identity.options = Cat(options.rate);
  if (options.range) {
    node.identity.options +=
        Cat(" range ", options.range->begin, ' ', options.range->end);
  }
  node.lineage.keys_may_repeat = absl::flat_hash_set<std::string_view>(
                                     options.keys.begin(), options.keys.end())
                                     .size() < options.keys.size();

  Records records = {
      .count = count,
      .columns = {std::make_shared<MemoryColumn>(
          type.dtype, [packed](int64_t id) { return (*packed)[id]; })},
      .order = IdentityOrder(count),
      .fingerprint = packed->Fingerprint()};
  if (!options.keys.empty()) {
    const StringTable keys(options.keys);
    records.keys = [keys](int64_t id) { return Key{keys[id]}; };
    records.fingerprint = HashOf(records.fingerprint, keys.Fingerprint());
  }
  node.open = [records](OpenContext&) { return records; };
  return absl::OkStatus();
}

Dataset MapOverRange(int64_t count, UserFunction load,
                     const FromFunctionOptions& options, const Where& where) {
  const auto refuse = [&](std::string_view cause) {
    return Dataset(Invalid(Label("FromFunction", where), ": ", cause));
  };
  if (!load.outputs) return refuse("declare the function's `outputs`");
  if (options.extents) {
    if (load.random) {
      return refuse(
          "a function with `extents` cannot draw; do that in a Map after it");
    }
    load.measure = [extents = options.extents,
                    outputs = load.outputs->size()](KernelCall& call) {
      Shapes shapes(outputs);
      extents(call.input(0).As<int64_t>()(), absl::MakeSpan(shapes));
      for (int i = 0; i < std::ssize(shapes); ++i)
        call.SetExtents(i, shapes[i]);
      return absl::OkStatus();
    };
  }
  const std::vector<std::string>& names = options.fields.names();
  const std::string index = names.empty() ? "value" : names.front();
  return Range(count, {.field = index}, where)
      .Map(index,
           MakeFunctionOp(std::move(load), {.name = "FromFunction",
                                            .version = options.version,
                                            .range = options.range,
                                            .rate = options.rate}),
           {.into = options.fields}, where);
}

}  // namespace
}  // namespace internal

using internal::AddStage;
using internal::Cat;
using internal::Node;

Dataset Range(int64_t count, const RangeOptions& options, Where where) {
  const std::string display = Cat("Range(", options.field, ": ", count, ')');
  return AddStage(
      {display, {internal::stage_name::Range(options.field, count)}}, where, {},
      [&](Node& node) {
        if (count < 0) return internal::Invalid("the count cannot be negative");
        node.spec.fields = {{.name = options.field,
                             .dtype = DType::kI64,
                             .range = ValueRange{0, count}}};
        node.open = [count](internal::OpenContext&) {
          return internal::Records{
              .count = count,
              .columns = {std::make_shared<internal::IndexColumn>()},
              .order = internal::IdentityOrder(count)};
        };
        return absl::OkStatus();
      });
}

Dataset detail::FromTensorRefs(const TensorType& type, int64_t count,
                               const std::function<TensorRef(int64_t)>& record,
                               const FromVectorOptions& options, Where where) {
  return AddStage(
      {Cat("FromVector(", options.field, ": ", type.dtype, type.extents, ')'),
       {internal::stage_name::FromVector(options.field, type.dtype,
                                         type.extents)}},
      where, {}, [&](Node& node) {
        return internal::BuildFromVector(type, count, record, options, node);
      });
}

Dataset detail::FromErasedFunction(int64_t count, Signature signature,
                                   RunFunction load,
                                   const FromFunctionOptions& options,
                                   Where where) {
  return internal::MapOverRange(
      count,
      internal::UserFunction::From(std::move(signature), std::move(load)),
      options, where);
}

Dataset FromFunction(int64_t count, DynamicFunction load,
                     const FromFunctionOptions& options, Where where) {
  return internal::MapOverRange(
      count, internal::UserFunction::From(std::move(load)), options, where);
}

}  // namespace shapeline
