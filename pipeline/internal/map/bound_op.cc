#include "shapeline/pipeline/internal/map/bound_op.h"

#include <algorithm>
#include <map>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/lineage.h"
#include "shapeline/pipeline/internal/map/function_op.h"

namespace shapeline::internal {

absl::StatusOr<std::shared_ptr<const BoundOp>> BoundOp::Bind(
    OpPtr op, const Fields& fields, const Fields& into, Spec& spec,
    bool planned) {
  if (op == nullptr) return Invalid("the op is null");
  auto bound = std::make_shared<BoundOp>();
  bound->op_ = std::move(op);
  bound->planned_ = planned;
  bound->traits_ = bound->op_->traits();
  SL_ASSIGN_OR_RETURN(bound->input_fields_, IndicesOf(spec, fields));
  const int64_t given = std::ssize(bound->input_fields_);
  if (given == 0) return Invalid("no field is named");
  if (bound->traits_.inputs != kAny && bound->traits_.inputs != given) {
    return Invalid("it reads ", CountOf(bound->traits_.inputs, "field"),
                   ", but is given ", given);
  }
  for (const int field : bound->input_fields_) {
    ForgetPartLengths(bound->inputs_.emplace_back(spec.fields[field]));
  }
  bound->reads_file_ = bound->traits_.opens_path;
  if (bound->traits_.takes_bytes && bound->inputs_[0].dtype != DType::kString) {
    bound->traits_.opens_path = false;
  }
  if (bound->traits_.opens_path) {
    SL_RETURN_IF_ERROR(bound->inputs_[0].Expect(DType::kString, {}));
  }
  SL_ASSIGN_OR_RETURN(bound->outputs_, bound->op_->OutputSpecs(bound->inputs_));
  SL_RETURN_IF_ERROR(bound->SettleOutputs());
  bound->PassOnDraws();
  bound->PassOnPreprocessing();
  SL_RETURN_IF_ERROR(bound->NameOutputs(into, spec));
  return bound;
}

absl::Status BoundOp::RefuseRandomMeasurement() const {
  const auto input = std::ranges::find(inputs_, true, &FieldSpec::random);
  const std::string cause =
      input == inputs_.end()
          ? "it is random"
          : Quote(input->name) + " differs from epoch to epoch";
  const char* remedy =
      IsFunctionOp(*op_) && input == inputs_.end() ? "declare a `bound`"
      : IsFunctionOp(*op_)
          ? "move it before the random stage, or declare a `bound`"
      : input == inputs_.end()
          ? "give the op Sizing::kBounded, or an extents rule"
      : traits_.opens_path
          ? "Map it over a dataset of all the files, and then Draw from that"
          : "move it before the random stage";
  return Invalid("its result is measured once in Open, but ", cause, "; ",
                 remedy);
}

BoundOp::Origin BoundOp::FindOrigin(const Axis& axis) const {
  if (!axis.has_lengths()) return {Origin::kFixed};
  for (int input = 0; input < std::ssize(inputs_); ++input) {
    for (int index = 0; index < inputs_[input].rank(); ++index) {
      const Axis& from = inputs_[input].axes[index];
      if (axis.SameAs(from)) return {Origin::kSame, input, index};
      if (AxisAccess::DerivedFrom(axis, from)) {
        const bool exact =
            AxisAccess::Shortest(axis) == AxisAccess::Longest(axis);
        return {exact ? Origin::kDerived : Origin::kDrawn, input, index};
      }
    }
  }
  return {Origin::kFree};
}

absl::Status BoundOp::SettleOutputs() {
  if (outputs_.empty()) return Invalid("it has no output");
  bool random = traits_.random;
  bool drawn = traits_.random;
  bool deferred = traits_.sizing == Sizing::kBounded;
  for (const FieldSpec& input : inputs_) {
    random |= input.random;
    drawn |= std::ranges::any_of(input.axes, AxisAccess::IsRandom);
    deferred |= std::ranges::any_of(input.axes, AxisAccess::IsDeferred);
  }
  if (planned_ && random && traits_.sizing == Sizing::kMeasured) {
    return RefuseRandomMeasurement();
  }
  // An op may hand out one variable in every graph that it is used in.
  std::map<uint64_t, Axis> renewed;
  for (FieldSpec& output : outputs_) {
    if (output.rank() >= kMaxRank) {
      return Invalid("a record has at most ", kMaxRank - 1, " axes");
    }
    output.random = random;
    auto& origins = origins_.emplace_back();
    for (int index = 0; index < output.rank(); ++index) {
      Axis& axis = output.axes[index];
      if (axis.min() < 0 || axis.min() > axis.max()) {
        return Invalid("axis ", index, " of an output can have no extent");
      }
      const bool padded_part = index > 0 && axis.fixed();
      origins[index] = padded_part ? Origin{Origin::kFixed} : FindOrigin(axis);
      const Origin::Kind kind = origins[index].kind;
      reads_extents_ |= kind != Origin::kFixed && kind != Origin::kFree;
      draws_ |= kind == Origin::kDrawn;
      if (kind != Origin::kFree) continue;
      ++free_axes_;
      const bool needs_bound =
          traits_.sizing == Sizing::kBounded ||
          (traits_.sizing == Sizing::kRule && traits_.random);
      if (planned_ && needs_bound && axis.max() == kUnbounded) {
        return Invalid("the axis ", axis, " needs an upper bound");
      }
      AxisAccess::Renew(axis, renewed);
      if (!planned_ || traits_.sizing == Sizing::kMeasured) continue;
      if (drawn) AxisAccess::MarkRandom(axis);
      if (deferred) AxisAccess::MarkDeferred(axis);
    }
  }
  reads_extents_ |= has_rule();
  return absl::OkStatus();
}

void BoundOp::PassOnDraws() {
  const uint64_t own = traits_.moves ? UniqueNumber() : 0;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const uint64_t before =
        inputs_[inputs_.size() == outputs_.size() ? i : 0].draw;
    outputs_[i].draw = own == 0 ? before : HashOf(before, own);
  }
}

void BoundOp::PassOnPreprocessing() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const FieldSpec& input = inputs_[inputs_.size() == outputs_.size() ? i : 0];
    std::vector<std::string>& steps = outputs_[i].preprocessing;
    steps =
        reads_file_ ? std::vector<std::string>{"a file"} : input.preprocessing;
    if (reads_file_ || traits_.random) continue;
    steps.push_back(
        Cat(traits_.identity.empty() ? op_->Describe() : traits_.identity,
            input.rate > 0 ? Cat(" at ", input.rate, " Hz") : ""));
  }
}

absl::Status BoundOp::NameOutputs(const Fields& into, Spec& spec) {
  std::vector<std::string> names = into.names();
  if (names.empty()) {
    for (size_t i = 0; i < std::min(inputs_.size(), outputs_.size()); ++i) {
      names.push_back(inputs_[i].name);
    }
  }
  if (names.size() != outputs_.size()) {
    return Invalid("it has ", CountOf(std::ssize(outputs_), "output"), ", but ",
                   CountOf(std::ssize(names), "name"),
                   "; give one for each in `into`");
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty() || std::ranges::count(names, names[i]) > 1) {
      return Invalid("each output needs a name of its own");
    }
    outputs_[i].name = names[i];
    const int field = spec.IndexOf(names[i]).value_or(spec.fields.size());
    if (field == std::ssize(spec.fields)) spec.fields.emplace_back();
    spec.fields[field] = outputs_[i];
    output_fields_.push_back(field);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> BoundOp::Keeps(absl::Span<const Shape> inputs,
                                    Counts& counts) const {
  CheckCall call = {inputs_, inputs, counts};
  SL_RETURN_IF_ERROR(Guard([&] { return op_->Check(call); }));
  if (call.drop && traits_.sizing == Sizing::kMeasured) {
    return Invalid("a measured op cannot drop a record; use Filter");
  }
  return !call.drop;
}

absl::Status BoundOp::Extents(Purpose purpose, absl::Span<const Shape> inputs,
                              const int64_t* measured, const Random& draws,
                              Shapes& outputs) const {
  const bool worst_case = purpose < Purpose::kPlan;
  const bool at_bounds = traits_.sizing == Sizing::kBounded
                             ? purpose != Purpose::kLoad
                             : traits_.random && worst_case;
  const bool shortest = purpose == Purpose::kShortest;
  outputs.resize(outputs_.size());
  for (size_t output = 0; output < outputs.size(); ++output) {
    outputs[output] = {};
    for (int index = 0; index < outputs_[output].rank(); ++index) {
      const Axis& axis = outputs_[output].axes[index];
      const auto [kind, input, from] = origins_[output][index];
      int64_t extent = kAny;
      if (kind == Origin::kFixed) {
        extent = axis.max();
      } else if (kind == Origin::kSame) {
        extent = inputs[input][from];
      } else if (kind == Origin::kDerived ||
                 (kind == Origin::kDrawn && at_bounds)) {
        extent = (shortest ? AxisAccess::Shortest(axis)
                           : AxisAccess::Longest(axis))(inputs[input][from]);
      } else if (kind == Origin::kFree && measured != nullptr) {
        extent = *measured++;
      } else if (at_bounds) {
        extent = shortest ? axis.min() : axis.max();
      }
      outputs[output].push_back(extent);
    }
  }
  if (!has_rule() || at_bounds) return absl::OkStatus();

  const Shapes derived = outputs;
  Random random = draws;
  SL_RETURN_IF_ERROR(Guard([&] {
    return op_->Extents({inputs_, inputs, random, absl::MakeSpan(outputs)});
  }));
  for (int output = 0; output < std::ssize(outputs); ++output) {
    SL_RETURN_IF_ERROR(
        WithContext("the extents rule",
                    CheckExtents(output, derived[output], outputs[output])));
    for (int index = 0; index < outputs[output].rank(); ++index) {
      const auto [kind, input, from] = origins_[output][index];
      if (kind != Origin::kDrawn) continue;
      const Axis& axis = outputs_[output].axes[index];
      const int64_t low = AxisAccess::Shortest(axis)(inputs[input][from]);
      const int64_t high = AxisAccess::Longest(axis)(inputs[input][from]);
      if (outputs[output][index] < low || outputs[output][index] > high) {
        return Invalid("it drew the length ", outputs[output][index],
                       ", but declared ", low, " to ", high);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status BoundOp::CheckExtents(int output, const Shape& planned,
                                   const Shape& found) const {
  const FieldSpec& field = outputs_[output];
  bool fits = found.rank() == field.rank();
  for (int index = 0; fits && index < field.rank(); ++index) {
    const Axis& axis = field.axes[index];
    fits = planned[index] == kAny
               ? axis.min() <= found[index] && found[index] <= axis.max()
               : planned[index] == found[index];
    for (int other = 0; fits && other < index; ++other) {
      fits = !axis.SameAs(field.axes[other]) || found[index] == found[other];
    }
  }
  if (fits) return absl::OkStatus();
  return BadData("expected the extents ", planned, " for ", field,
                 ", but found ", found);
}

void BoundOp::ListFree(const Shapes& outputs,
                       absl::Span<int64_t> measured) const {
  int64_t* next = measured.data();
  for (size_t output = 0; output < outputs.size(); ++output) {
    for (int index = 0; index < outputs[output].rank(); ++index) {
      if (origins_[output][index].kind == Origin::kFree) {
        *next++ = outputs[output][index];
      }
    }
  }
}

}  // namespace shapeline::internal
