#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/backend/cpu/packing.h"
#include "shapeline/train/internal/backend/cpu/workers.h"

namespace shapeline::nn::internal::cpu {

// Hands out working memory piece by piece. Without any it only counts.
class BumpAllocator {
 public:
  explicit BumpAllocator(Floats memory = {}) : memory_(memory.address()) {}

  Matrix Take(int64_t rows, int64_t columns) {
    float* const piece = memory_ != nullptr ? memory_ + used_ : nullptr;
    used_ += Aligned(rows * columns);
    return RowMajor(piece, rows, columns);
  }
  int64_t used() const { return used_; }

 private:
  float* memory_;
  int64_t used_ = 0;
};

// One direction of one recurrent layer, in one batch. Only the recurrent
// matmul and the projection are taken step by step; each of the others is one
// matmul over all real steps. Matrices of steps are in a Packing's order.
class RnnDirection {
 public:
  // `rnn` must outlive it.
  RnnDirection(const RnnConfig& rnn, const Extents& x, bool reversed,
               BumpAllocator& reserve, BumpAllocator& scratch);

  // Call it before the others.
  void Bind(const RnnWeights& weights) { weights_ = weights; }

  // Forward: once, and then for each partition. States are [rows, state width],
  // and have no data where RnnState has null.
  void StartForward(Workers& workers, const Matrix& x);
  void RunForward(const Packing::Partition& partition, const Matrix& initial,
                  const Matrix& y, const Matrix& final) const;

  // Backward: once, for each partition, and once more. `dx` may have no data.
  void StartBackward(Workers& workers);
  void RunBackward(const Packing::Partition& partition, const Matrix& dfinal,
                   const Matrix& dy, const Matrix& dinitial) const;
  void FinishBackward(Workers& workers, const Matrix& x, const Matrix& dx,
                      bool add_to_dx) const;

 private:
  // The right-hand side of a matmul that every step takes.
  struct StepWeights {
    Matrix matrix;
    float* packed = nullptr;  // Null if too few steps would repay that.

    void Apply(const Matrix& a, const Matrix& c, Addend addend) const;
  };

  bool is_gru() const { return rnn_->cell == RnnConfig::Cell::kGru; }
  // One group's columns of a matrix.
  Matrix GroupColumns(const Matrix& matrix, int64_t group) const;
  // One group's rows of a matrix of gate weights, for an input this wide.
  Matrix Block(Floats weights, int64_t width, int64_t group) const;
  int64_t WeightRow(int64_t gate) const;
  void PrepareStepWeights(Workers& workers, bool forward);
  // Sets the running state of a partition's rows, or its gradient.
  void LoadState(const Packing::Partition& partition, const Matrix& from) const;
  void StoreState(const Packing::Partition& partition, const Matrix& to,
                  bool add) const;
  void ForwardCells(int64_t step, int64_t state_row) const;
  void BackwardCells(int64_t step, int64_t state_row) const;

  const RnnConfig* rnn_;
  bool reversed_;
  RnnWeights weights_;
  // Here each group's gates lie together. This gives their rows in the weights,
  // unless there is one group.
  std::vector<int64_t> weight_rows_;

  // For each step. See GruCell and LstmCell.
  Matrix gates_;
  Matrix previous_;
  Matrix recurrent_;
  Matrix previous_cell_state_;
  Matrix cell_tanh_;
  Matrix unprojected_;
  Matrix dprojected_;

  // For each row, in packed order, the running state or its gradient.
  Matrix output_;
  Matrix cell_state_;
  Matrix dunprojected_;

  Matrix bias_;
  Matrix packed_recurrent_;  // A row for each group.
  Matrix packed_projection_;
  std::vector<StepWeights>
      step_weights_;  // For each group, and then the projection.
};

}  // namespace shapeline::nn::internal::cpu
