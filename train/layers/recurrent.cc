#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class RecurrentLayer final : public Layer {
 public:
  RecurrentLayer(RnnConfig::Cell cell, const LstmOptions& options)
      : Layer(options.name),
        rnn_{.cell = cell,
             .units = options.units,
             .layers = options.layers,
             .directions = options.bidirectional ? 2 : 1,
             .projection = options.projection,
             .groups = options.groups,
             .trains_with_dropout = options.dropout > 0},
        dropout_(options.dropout),
        stateful_(options.stateful) {}

  std::string Describe() const override {
    return Cat(
        rnn_.cell == RnnConfig::Cell::kGru ? "Gru" : "Lstm",
        "(units=", rnn_.units, UnlessDefault<int64_t>(1, "layers", rnn_.layers),
        rnn_.directions == 2 ? ", bidirectional" : "",
        UnlessDefault(0.0, "dropout", dropout_), stateful_ ? ", stateful" : "",
        UnlessDefault<int64_t>(0, "projection", rnn_.projection),
        UnlessDefault<int64_t>(1, "groups", rnn_.groups), ")");
  }

  Arity arity() const override { return {1, 2, Arity::kAny}; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(CheckOptions());
    SL_RETURN_IF_ERROR(ExpectSequences(inputs[0]));
    if (WidthOf(inputs[0]) % rnn_.groups != 0) {
      return Invalid(".groups must divide the width of ", inputs[0]);
    }
    if (inputs.size() > 1) SL_RETURN_IF_ERROR(CheckInitialState(inputs[1]));
    return WithWidth(inputs[0], rnn_.directions * rnn_.output_width());
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const int64_t gates = rnn_.gates();
    const int64_t recurrent_width = rnn_.output_width();
    const int64_t fan_in = rnn_.units / rnn_.groups;
    std::vector<WeightSpec> weights;
    for (int64_t layer = 0; layer < rnn_.layers; ++layer) {
      const int64_t width =
          layer == 0 ? WidthOf(inputs[0]) : rnn_.directions * recurrent_width;
      for (int64_t direction = 0; direction < rnn_.directions; ++direction) {
        const std::string end =
            Cat("_l", layer, direction == 1 ? "_reverse" : "");
        weights.insert(
            weights.end(),
            {{"weight_ih" + end, {gates, width / rnn_.groups}, fan_in},
             {"weight_hh" + end,
              {gates, recurrent_width / rnn_.groups},
              fan_in},
             {"bias_ih" + end, {gates}, fan_in},
             {"bias_hh" + end, {gates}, fan_in}});
        if (rnn_.projection == 0) continue;
        weights.push_back(
            {"weight_hr" + end, {rnn_.projection, rnn_.units}, rnn_.units});
      }
    }
    return weights;
  }

  int64_t StateWidth() const override {
    return stateful_ ? LastStateWidth() : 0;
  }
  int64_t LastStateWidth() const override { return rnn_.stack_state_width(); }

  WorkspaceSize WorkspaceFor(const LayerCall& call) const override {
    return call.backend.RnnWorkspace(Descriptor(call), call.input().extents);
  }

  void Forward(const LayerCall& call) const override {
    const RnnState state = StateOf(call);
    call.backend.RnnForward(Descriptor(call), call.input(), Sets(call.weights),
                            state, call.output, call.space);
    const Floats last = call.output.last_state.values;
    if (!stateful_ || !last) return;
    const int64_t size = call.input().extents.rows * LastStateWidth();
    const Extents all = Extents::Vectors({1}, size);
    call.backend.Copy({all, all, size}, state.final, last);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.RnnBackward(Descriptor(call), call.input(), Sets(call.weights),
                             StateOf(call), call.output, call.space);
  }

 private:
  absl::Status CheckOptions() const {
    SL_RETURN_IF_ERROR(ExpectSizes({{"units", rnn_.units},
                                    {"layers", rnn_.layers},
                                    {"groups", rnn_.groups}}));
    SL_RETURN_IF_ERROR(ExpectFraction("dropout", dropout_));
    if (dropout_ > 0 && rnn_.layers == 1) {
      return Invalid(
          ".dropout acts between layers, and there is only one; give more "
          ".layers, or apply Dropout");
    }
    if (stateful_ && rnn_.directions == 2) {
      return Invalid(
          ".stateful and .bidirectional exclude each other: the reverse "
          "direction would need the state of a batch that is yet to come");
    }
    if (rnn_.projection < 0 || rnn_.projection >= rnn_.units) {
      return Invalid(".projection must be 0, or below the ", rnn_.units,
                     " units, but is ", rnn_.projection);
    }
    if (rnn_.units % rnn_.groups != 0 || rnn_.projection % rnn_.groups != 0) {
      return Invalid(".groups must divide .units and .projection");
    }
    return absl::OkStatus();
  }

  absl::Status CheckInitialState(const FieldSpec& state) const {
    if (stateful_) {
      return Invalid(".stateful gives the initial state, so it takes 1 input");
    }
    if (state.rank() == 2 && HasWidth(state) &&
        WidthOf(state) == LastStateWidth()) {
      return absl::OkStatus();
    }
    return Invalid("expected an initial state of f32[rows, ", LastStateWidth(),
                   "], but found ", state,
                   "; LastState of a layer of the same size gives one, and so "
                   "does Dense({.units = ",
                   LastStateWidth(), "}) of a vector");
  }

  RnnState StateOf(const LayerCall& call) const {
    RnnState state = call.state;
    if (call.inputs.size() > 1) {
      state.initial = call.inputs[1]->values;
      state.initial_gradient = call.inputs[1]->gradient;
    }
    if (!stateful_) state.final = call.output.last_state.values;
    state.final_gradient = call.output.last_state.gradient;
    return state;
  }

  RnnConfig Descriptor(const LayerCall& call) const {
    RnnConfig rnn = rnn_;
    rnn.dropout = call.Mask(dropout_);
    rnn.training = call.backward;
    return rnn;
  }

  std::vector<RnnWeights> Sets(absl::Span<const Variable> weights) const {
    const bool projects = rnn_.projection > 0;
    std::vector<RnnWeights> sets;
    for (; !weights.empty(); weights.remove_prefix(projects ? 5 : 4)) {
      sets.push_back({weights[0], weights[1], weights[2], weights[3],
                      projects ? weights[4] : Variable()});
    }
    return sets;
  }

  RnnConfig rnn_;
  double dropout_;
  bool stateful_;
};

class LastStateLayer final : public Layer {
 public:
  std::string Describe() const override { return "LastState"; }

  bool ReadsLastState() const override { return true; }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    return inputs[0];
  }

  absl::StatusOr<Extents> OutputExtents(
      const ExtentsCall& call) const override {
    return Extents::Vectors(call.row_weights, WidthOf(call.output_spec));
  }

  void Forward(const LayerCall& call) const override {
    const Extents& out = call.output.extents;
    call.backend.Copy({out, out, out.width}, call.input().last_state.values,
                      call.output.values);
  }

  void Backward(const LayerCall& call) const override {
    const Extents& out = call.output.extents;
    call.backend.Copy(
        {.from = out, .to = out, .channels = out.width, .add = true},
        call.output.gradient, call.input().last_state.gradient);
  }
};

}  // namespace
}  // namespace internal

LayerPtr LastState() { return std::make_shared<internal::LastStateLayer>(); }

LayerPtr Gru(const GruOptions& options) {
  return std::make_shared<internal::RecurrentLayer>(
      internal::RnnConfig::Cell::kGru,
      LstmOptions{.units = options.units,
                  .layers = options.layers,
                  .bidirectional = options.bidirectional,
                  .dropout = options.dropout,
                  .stateful = options.stateful,
                  .name = options.name});
}

LayerPtr Lstm(const LstmOptions& options) {
  return std::make_shared<internal::RecurrentLayer>(
      internal::RnnConfig::Cell::kLstm, options);
}

}  // namespace shapeline::nn
