// cuDNN's RNN calls, on batch-major padded rows. What passes from call to call
// is kept on the host, but the reserve space must be left alone all the same.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <string_view>

#include "tests/gpu/double/handles.h"
#include "tests/gpu/double/recurrence.h"

namespace shapeline::gpu_double {
namespace {

constexpr char kReserveFill = '\xfe';

struct Rows {
  explicit Rows(cudnnRNNDataDescriptor_t descriptor) : lengths(1 << 16) {
    cudnnDataType_t type = {};
    cudnnRNNDataLayout_t layout = {};
    REAL(cudnnGetRNNDataDescriptor, descriptor, &type, &layout, &steps, &count,
         &width, lengths.size(), lengths.data(), &fill);
    lengths.resize(count);
    lengths.shrink_to_fit();
    Require(layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED,
            "the double knows only the batch-major layout");
    Require(std::ranges::min(lengths) > 0, "a row has no steps");
    Require(Offset(count) < int64_t{1} << 31, "there are too many numbers");
  }

  int64_t Offset(int64_t row, int64_t step = 0) const {
    return (row * steps + step) * width;
  }
  size_t bytes() const { return sizeof(float) * Offset(count); }

  std::vector<Vector> Read(const void* all, int row) const {
    const auto* const x = static_cast<const float*>(all);
    Require(std::all_of(x + Offset(row, lengths[row]), x + Offset(row + 1),
                        [](float each) { return each == 0; }),
            "padding that is not zero may leak");
    std::vector<Vector> read(lengths[row]);
    for (int step = 0; step < lengths[row]; ++step)
      read[step].assign(x + Offset(row, step), x + Offset(row, step + 1));
    return read;
  }
  void Write(const std::vector<Vector>& values, void* all, int row,
             float padding) const {
    float* to = static_cast<float*>(all) + Offset(row);
    for (const Vector& step : values) to = std::ranges::copy(step, to).out;
    std::fill(to, static_cast<float*>(all) + Offset(row + 1), padding);
  }

  int steps = 0;
  int count = 0;
  int width = 0;
  std::vector<int> lengths;
  float fill = NAN;
};

struct Network {
  Network(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
          cudnnRNNDataDescriptor_t x_shape)
      : x(x_shape) {
    cudnnRNNAlgo_t algorithm = {};
    cudnnRNNMode_t mode = {};
    cudnnRNNBiasMode_t bias = {};
    cudnnDirectionMode_t direction = {};
    cudnnRNNInputMode_t input = {};
    cudnnDataType_t types[2];
    cudnnDropoutDescriptor_t dropout = nullptr;
    uint32_t flags = 0;
    int inputs = 0;
    REAL(cudnnGetRNNDescriptor_v8, rnn, &algorithm, &mode, &bias, &direction,
         &input, &types[0], &types[1], &math, &inputs, &units, &outputs,
         &layers, &dropout, &flags);
    Require(algorithm == CUDNN_RNN_ALGO_STANDARD,
            "only the standard algorithm takes true lengths");
    Require((flags & CUDNN_RNN_PADDED_IO_ENABLED) != 0,
            "a padded layout needs CUDNN_RNN_PADDED_IO_ENABLED");
    Require(bias == CUDNN_RNN_DOUBLE_BIAS && input == CUDNN_LINEAR_INPUT &&
                dropout != nullptr,
            "the double knows only PyTorch's form");
    Require(x.width == inputs,
            "the input has another width than the descriptor");
    lstm = mode == CUDNN_LSTM;
    directions = direction == CUDNN_BIDIRECTIONAL ? 2 : 1;
    REAL(cudnnGetRNNWeightSpaceSize, handle, rnn, &weight_bytes);
  }

  // As the real library lays them out.
  void FindWeights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                   const void* space) {
    cudnnTensorDescriptor_t shapes[2];
    for (cudnnTensorDescriptor_t& shape : shapes)
      REAL(cudnnCreateTensorDescriptor, &shape);
    const auto offset = [&](void* address) {
      return address == nullptr ? -1
                                : static_cast<const float*>(address) -
                                      static_cast<const float*>(space);
    };
    for (int set = 0; set < layers * directions; ++set) {
      Cell& cell = cells.emplace_back(Cell{lstm});
      for (int id = 0; id < (!lstm ? 6 : outputs < units ? 9 : 8); ++id) {
        void* matrix = nullptr;
        void* bias = nullptr;
        REAL(cudnnGetRNNWeightParams, handle, rnn, set, weight_bytes, space, id,
             shapes[0], &matrix, shapes[1], &bias);
        const DenseTensor shape(shapes[0], 3);
        cell.linears.push_back(
            {shape.extents[1], shape.extents[2], offset(matrix), offset(bias)});
      }
    }
    for (cudnnTensorDescriptor_t shape : shapes)
      REAL(cudnnDestroyTensorDescriptor, shape);
  }

  // cuDNN 9.19 asks for about 8 MiB a layer and direction, however small.
  size_t WorkBytes(bool training) const {
    return (size_t{8} << 20) * layers * directions +
           UnevenBytes(int64_t{x.count} * x.steps * units,
                       std::reduce(x.lengths.begin(), x.lengths.end()) +
                           (training ? 0 : 5));
  }
  size_t ReserveBytes(bool training) const {
    return training ? UnevenBytes(int64_t{x.count} * x.steps * units * layers *
                                      directions * 4,
                                  x.count)
                    : 0;
  }

  void RequireOutput(const Rows& y) const {
    Require(y.lengths == x.lengths && y.steps == x.steps &&
                y.width == directions * outputs,
            "the output's extents do not follow from the input's");
  }
  size_t StateBytes(cudnnTensorDescriptor_t descriptor, int width) const {
    const DenseTensor state(descriptor, 3);
    Require(
        state.extents == std::array{layers * directions, x.count, width, 0} &&
            state.strides[2] == 1,
        "a state has the wrong extents");
    return state.bytes();
  }
  size_t CellBytes(cudnnTensorDescriptor_t descriptor) const {
    Require(lstm || descriptor == nullptr, "a GRU has no cells");
    return lstm ? StateBytes(descriptor, units) : 0;
  }

  Rows x;
  bool lstm = false;
  int units = 0;
  int outputs = 0;
  int layers = 0;
  int directions = 1;
  cudnnMathType_t math = {};
  size_t weight_bytes = 0;
  std::vector<Cell> cells;
};

// From a forward call to its two backward calls.
struct Tape {
  Vector weights;
  // By row, by layer and direction, and in the order of running.
  std::vector<std::vector<std::vector<Cell::Step>>> steps;
  std::map<std::string, size_t> fingerprints;
  Vector dweights;  // Empty until the first backward call.

  // Notes a buffer the first time, and compares it after that.
  void Pin(const std::string& name, Region region) {
    const size_t hash =
        region.start == nullptr
            ? 0
            : std::hash<std::string_view>()(
                  {static_cast<const char*>(region.start), region.bytes});
    Require(fingerprints.emplace(name, hash).first->second == hash,
            name + " has changed since the forward call");
  }
};

std::map<const void*, Tape>& Tapes() {
  static auto& tapes = *new std::map<const void*, Tape>;
  return tapes;
}

Tape& TapeIn(Region reserve) {
  const auto found = Tapes().find(reserve.start);
  Require(found != Tapes().end(),
          "no forward call in training mode has filled this reserve space");
  found->second.Pin("the reserve space", reserve);
  return found->second;
}

Vector StateOf(const void* all, int64_t index, int width) {
  if (all == nullptr) return Vector(width);
  const float* const first = static_cast<const float*>(all) + index * width;
  return {first, first + width};
}

void SetState(void* all, int64_t index, const Vector& state) {
  if (all != nullptr)
    std::ranges::copy(state,
                      static_cast<float*>(all) + index * std::ssize(state));
}

struct States {
  const void* h;
  const void* c;
  void* h_out;
  void* c_out;
};

std::vector<Vector> RunRow(const Network& net, int row, std::vector<Vector> in,
                           const States& states, Tape& tape) {
  const int64_t length = std::ssize(in);
  auto& steps = tape.steps.emplace_back(net.cells.size());
  for (int layer = 0; layer < net.layers; ++layer) {
    std::vector<Vector> out(length);
    for (int direction = 0; direction < net.directions; ++direction) {
      const int64_t set = int64_t{layer} * net.directions + direction;
      const int64_t index = set * net.x.count + row;
      Cell::State state = {StateOf(states.h, index, net.outputs),
                           StateOf(states.c, index, net.units)};
      for (int64_t i = 0; i < length; ++i) {
        const int64_t step = direction == 0 ? i : length - 1 - i;
        steps[set].push_back(
            net.cells[set].Forward(tape.weights, in[step], state));
        out[step].insert(out[step].end(), state.h.begin(), state.h.end());
      }
      SetState(states.h_out, index, state.h);
      SetState(states.c_out, index, state.c);
    }
    in = std::move(out);
  }
  return in;
}

std::vector<Vector> RunRowBack(const Network& net, int row,
                               std::vector<Vector> dout, const States& dstates,
                               Tape& tape) {
  const int64_t length = std::ssize(dout);
  for (int layer = net.layers - 1; layer >= 0; --layer) {
    std::vector<Vector> din(
        length,
        Vector(layer == 0 ? net.x.width : net.directions * net.outputs));
    for (int direction = 0; direction < net.directions; ++direction) {
      const int64_t set = int64_t{layer} * net.directions + direction;
      const int64_t index = set * net.x.count + row;
      Cell::State dstate = {StateOf(dstates.h, index, net.outputs),
                            StateOf(dstates.c, index, net.units)};
      for (int64_t i = length - 1; i >= 0; --i) {
        const int64_t step = direction == 0 ? i : length - 1 - i;
        for (int j = 0; j < net.outputs; ++j)
          dstate.h[j] += dout[step][direction * net.outputs + j];
        const Vector dx = net.cells[set].Backward(
            tape.weights, tape.steps[row][set][i], dstate, tape.dweights);
        std::ranges::transform(din[step], dx, din[step].begin(), std::plus());
      }
      SetState(dstates.h_out, index, dstate.h);
      SetState(dstates.c_out, index, dstate.c);
    }
    dout = std::move(din);
  }
  return dout;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): cuDNN's names.
extern "C" {

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle,
                                        cudnnRNNDescriptor_t rnn,
                                        cudnnForwardMode_t mode,
                                        cudnnRNNDataDescriptor_t x,
                                        size_t* work, size_t* reserve) {
  if (Machine::Get().queries_run_out_of_memory) {
    return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  }
  return CudnnCall(handle, [&](Machine& /*machine*/, cudaStream_t /*stream*/) {
    const Network net(handle, rnn, x);
    *work = net.WorkBytes(mode == CUDNN_FWD_MODE_TRAINING);
    *reserve = net.ReserveBytes(mode == CUDNN_FWD_MODE_TRAINING);
  });
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                              cudnnForwardMode_t mode,
                              const int32_t* device_lengths,
                              cudnnRNNDataDescriptor_t x_shape, const void* x,
                              cudnnRNNDataDescriptor_t y_shape, void* y,
                              cudnnTensorDescriptor_t h_shape, const void* hx,
                              void* hy, cudnnTensorDescriptor_t c_shape,
                              const void* cx, void* cy, size_t weight_bytes,
                              const void* weights, size_t work_bytes,
                              void* work, size_t reserve_bytes, void* reserve) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t stream) {
    const bool training = mode == CUDNN_FWD_MODE_TRAINING;
    Network net(handle, rnn, x_shape);
    const Rows out(y_shape);
    net.RequireOutput(out);
    net.FindWeights(handle, rnn, weights);
    Require(device_lengths == nullptr && x != nullptr && y != nullptr,
            "lengths on the device are unchecked, and x and y are needed");
    const size_t h_bytes = net.StateBytes(h_shape, net.outputs);
    const size_t c_bytes = net.CellBytes(c_shape);
    const Region weight_space =
        RequireSpace(const_cast<void*>(weights), weight_bytes, net.weight_bytes,
                     "the weight space");
    const Region work_space = RequireSpace(
        work, work_bytes, net.WorkBytes(training), "the workspace");
    const Region reserve_space =
        RequireSpace(reserve, reserve_bytes, net.ReserveBytes(training),
                     "the reserve space");
    machine.RequireMemory(
        {{y, out.bytes()},
         {hy, h_bytes},
         {cy, c_bytes},
         work_space,
         reserve_space},
        {{x, net.x.bytes()}, {hx, h_bytes}, {cx, c_bytes}, weight_space});
    machine.Enqueue(stream, [=] {
      Poison(work_space);
      Tape tape;
      for (size_t i = 0; i < net.weight_bytes / sizeof(float); ++i) {
        const float weight = static_cast<const float*>(weights)[i];
        tape.weights.push_back(net.math == CUDNN_FMA_MATH ? weight
                                                          : Tf32(weight));
      }
      for (int row = 0; row < out.count; ++row) {
        out.Write(RunRow(net, row, net.x.Read(x, row), {hx, cx, hy, cy}, tape),
                  y, row, out.fill);
      }
      if (!training) return;
      std::memset(reserve, kReserveFill, reserve_bytes);
      tape.Pin("the reserve space", reserve_space);
      tape.Pin("the weight space", weight_space);
      tape.Pin("x", {x, net.x.bytes()});
      tape.Pin("y", {y, out.bytes()});
      tape.Pin("hx", {hx, h_bytes});
      tape.Pin("cx", {cx, c_bytes});
      Tapes()[reserve] = std::move(tape);
    });
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
    const int32_t* device_lengths, cudnnRNNDataDescriptor_t y_shape,
    const void* y, const void* dy, cudnnRNNDataDescriptor_t x_shape, void* dx,
    cudnnTensorDescriptor_t h_shape, const void* hx, const void* dhy, void* dhx,
    cudnnTensorDescriptor_t c_shape, const void* cx, const void* dcy, void* dcx,
    size_t weight_bytes, const void* weights, size_t work_bytes, void* work,
    size_t reserve_bytes, void* reserve) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t stream) {
    Network net(handle, rnn, x_shape);
    const Rows out(y_shape);
    net.RequireOutput(out);
    net.FindWeights(handle, rnn, weights);
    Require(device_lengths == nullptr && dx != nullptr && dy != nullptr,
            "dx and dy cannot be null");
    const size_t h_bytes = net.StateBytes(h_shape, net.outputs);
    const size_t c_bytes = net.CellBytes(c_shape);
    const Region work_space =
        RequireSpace(work, work_bytes, net.WorkBytes(true), "the workspace");
    const Region reserve_space = RequireSpace(
        reserve, reserve_bytes, net.ReserveBytes(true), "the reserve space");
    machine.RequireMemory({{dx, net.x.bytes()},
                           {dhx, h_bytes},
                           {dcx, c_bytes},
                           work_space,
                           reserve_space},
                          {{y, out.bytes()},
                           {dy, out.bytes()},
                           {hx, h_bytes},
                           {cx, c_bytes},
                           {weights, weight_bytes}});
    machine.Enqueue(stream, [=] {
      Poison(work_space);
      Tape& tape = TapeIn(reserve_space);
      Require(tape.dweights.empty(),
              "one forward call allows one backward call");
      tape.Pin("the weight space", {weights, weight_bytes});
      tape.Pin("y", {y, out.bytes()});
      tape.Pin("hx", {hx, h_bytes});
      tape.Pin("cx", {cx, c_bytes});
      tape.dweights.resize(tape.weights.size());
      for (int row = 0; row < out.count; ++row) {
        net.x.Write(
            RunRowBack(net, row, out.Read(dy, row), {dhy, dcy, dhx, dcx}, tape),
            dx, row, NAN);
      }
    });
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, cudnnWgradMode_t mode,
    const int32_t* device_lengths, cudnnRNNDataDescriptor_t x_shape,
    const void* x, cudnnTensorDescriptor_t h_shape, const void* hx,
    cudnnRNNDataDescriptor_t y_shape, const void* y, size_t weight_bytes,
    void* dweights, size_t work_bytes, void* work, size_t reserve_bytes,
    void* reserve) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t stream) {
    const Network net(handle, rnn, x_shape);
    const Rows out(y_shape);
    net.RequireOutput(out);
    Require(mode == CUDNN_WGRAD_MODE_ADD && device_lengths == nullptr,
            "only CUDNN_WGRAD_MODE_ADD works");
    const size_t h_bytes = net.StateBytes(h_shape, net.outputs);
    const Region work_space =
        RequireSpace(work, work_bytes, net.WorkBytes(true), "the workspace");
    const Region reserve_space = RequireSpace(
        reserve, reserve_bytes, net.ReserveBytes(true), "the reserve space");
    machine.RequireMemory(
        {RequireSpace(dweights, weight_bytes, net.weight_bytes,
                      "the weights' gradient"),
         work_space, reserve_space},
        {{x, net.x.bytes()}, {y, out.bytes()}, {hx, h_bytes}});
    machine.Enqueue(stream, [=] {
      Poison(work_space);
      Tape& tape = TapeIn(reserve_space);
      Require(!tape.dweights.empty(), "the call for the data must come first");
      tape.Pin("x", {x, net.x.bytes()});
      tape.Pin("y", {y, out.bytes()});
      tape.Pin("hx", {hx, h_bytes});
      Blend(1, tape.dweights, 1, dweights);
      Poison(reserve_space);
      Tapes().erase(reserve);
    });
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace shapeline::gpu_double
