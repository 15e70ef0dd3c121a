// The CPU's matrix multiplication on each instruction set, against a plain
// loop. Two programs have these tests: one with the library's kernel, and one
// with the kernel compiled for the processor's baseline.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include "shapeline/train/internal/backend/cpu/kernels/matmul.h"

namespace shapeline::nn::internal::cpu {
namespace {

enum class Layout : uint8_t {
  kRowMajor,
  kOddStride,
  kRowTable,
  kTransposed,
  kColumnTable
};
// The columns of a result must be contiguous, as they are in the first three.
constexpr int kResultLayouts = 3;
constexpr int kLayouts = 5;

constexpr std::align_val_t kVectorAlignment{64};

// It starts `misalignment` floats after a 64-byte boundary, and ends where its
// allocation does, so that the address sanitizer sees a read past the end.
class TestMatrix {
 public:
  TestMatrix(int64_t rows, int64_t columns, Layout layout,
             int64_t misalignment) {
    const bool transposed = layout == Layout::kTransposed;
    const int64_t lines = transposed ? columns : rows;
    const int64_t length = transposed ? rows : columns;
    const int64_t stride =
        layout == Layout::kRowMajor ? length : (length + 2) | 1;
    size_ = misalignment + (lines > 0 ? (lines - 1) * stride + length : 0);
    memory_.reset(static_cast<float*>(
        ::operator new(size_ * sizeof(float), kVectorAlignment)));
    matrix_ = {memory_.get() + misalignment, {lines, stride}, {length}};
    if (transposed) matrix_ = matrix_.Transposed();
    if (layout == Layout::kRowTable) Reverse(matrix_.rows);
    if (layout == Layout::kColumnTable) Reverse(matrix_.columns);
  }

  // Small integers, whose sums are exact in any order; or else fractions.
  void Fill(std::minstd_rand& random, bool exact) {
    std::generate_n(memory_.get(), size_, [&] {
      return static_cast<float>(static_cast<int>(random() % 19) - 9) /
             (exact ? 1.0F : 7.0F);
    });
  }

  const Matrix& matrix() const { return matrix_; }
  // With the gaps between the rows.
  std::vector<float> Memory() const {
    return {memory_.get(), memory_.get() + size_};
  }
  int64_t IndexOf(int64_t row, int64_t column) const {
    return matrix_.data - memory_.get() + matrix_.rows[row] +
           matrix_.columns[column];
  }
  std::vector<float> RowMajorCopy() const {
    std::vector<float> values;
    for (int64_t i = 0; i < matrix_.rows.count; ++i) {
      for (int64_t j = 0; j < matrix_.columns.count; ++j) {
        values.push_back(memory_.get()[IndexOf(i, j)]);
      }
    }
    return values;
  }

 private:
  struct Free {
    void operator()(float* memory) const {
      ::operator delete(memory, kVectorAlignment);
    }
  };

  void Reverse(Spacing& spacing) {
    for (int64_t i = spacing.count; i-- > 0;) table_.push_back(i);
    spacing.table = table_.data();
  }

  std::unique_ptr<float, Free> memory_;
  int64_t size_ = 0;
  std::vector<int64_t> table_;
  Matrix matrix_;
};

struct Size {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// c = a * b + addend. `variant` picks the layouts, the misalignments, the kind
// of addend and the values.
class Problem {
 public:
  Problem(const Size& size, int variant, bool exact = true)
      : size_(size),
        a_(size.rows, size.depth, static_cast<Layout>(variant % kLayouts),
           variant % 16),
        b_(size.depth, size.columns,
           static_cast<Layout>(variant / kLayouts % kLayouts),
           variant / 2 % 16),
        c_(size.rows, size.columns,
           static_cast<Layout>(variant % kResultLayouts), variant * 3 % 16),
        bias_(1, size.columns, Layout::kRowMajor, variant * 5 % 16),
        packed_(1, PackedSize(size.depth, size.columns), Layout::kRowMajor,
                variant * 7 % 16) {
    std::minstd_rand random(variant + 1);
    for (TestMatrix* each : {&a_, &b_, &c_, &bias_}) each->Fill(random, exact);
    const int kind = variant / kResultLayouts % 3;
    addend_ = {.result = kind == 1,
               .bias = kind == 2 ? bias_.matrix().data : nullptr};
  }

  // These two give all of the memory of `c`, of which the gaps must not change.
  std::vector<float> ByPlainLoop() const {
    const std::vector<float> a_values = a_.RowMajorCopy();
    const std::vector<float> b_values = b_.RowMajorCopy();
    const float* const a = a_values.data();
    const float* const b = b_values.data();
    std::vector<float> c = c_.Memory();
    for (int64_t i = 0; i < size_.rows; ++i) {
      for (int64_t j = 0; j < size_.columns; ++j) {
        float& sum = c[c_.IndexOf(i, j)];
        if (!addend_.result)
          sum = addend_.bias != nullptr ? addend_.bias[j] : 0;
        for (int64_t k = 0; k < size_.depth; ++k) {
          sum += a[i * size_.depth + k] * b[k * size_.columns + j];
        }
      }
    }
    return c;
  }

  std::vector<float> ByKernel(bool prepacked) {
    if (prepacked) {
      Pack(b_.matrix(), packed_.matrix().data);
      MatmulPacked(a_.matrix(), packed_.matrix().data, c_.matrix(), addend_);
    } else {
      Matmul(a_.matrix(), b_.matrix(), c_.matrix(), addend_);
    }
    return c_.Memory();
  }

 private:
  Size size_;
  TestMatrix a_;
  TestMatrix b_;
  TestMatrix c_;
  TestMatrix bias_;
  TestMatrix packed_;
  Addend addend_;
};

// Makes Highway choose this instruction set, if the processor has it.
bool Choose(int64_t target) {
  hwy::SetSupportedTargetsForTest(0);
  if ((hwy::SupportedTargets() & target) == 0) return false;
  hwy::SetSupportedTargetsForTest(target);
  return true;
}

class MatmulTest : public ::testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    if (!Choose(GetParam())) GTEST_SKIP() << "this processor lacks it";
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  static void ExpectAsPlainLoop(const Size& size, int variant) {
    const std::vector<float> expected = Problem(size, variant).ByPlainLoop();
    for (const bool prepacked : {false, true}) {
      if (prepacked && size.depth == 0) continue;  // Pack needs rows.
      ASSERT_EQ(Problem(size, variant).ByKernel(prepacked), expected)
          << size.rows << " x " << size.depth << " x " << size.columns
          << ", variant " << variant << (prepacked ? ", prepacked" : "");
    }
  }
};

// Each count of a tile's rows, with each count of whole and partial panels.
TEST_P(MatmulTest, MatchesAPlainLoopOnEveryShapeOfTile) {
  int variant = 0;
  for (const int64_t rows : {0, 1, 2, 3, 4, 5, 6, 7, 13}) {
    for (const int64_t depth : {0, 1, 7, 8, 19}) {
      for (const int64_t columns :
           {0, 1, 2, 3, 4, 15, 16, 17, 32, 33, 48, 63, 64, 81, 97, 131}) {
        ASSERT_NO_FATAL_FAILURE(
            ExpectAsPlainLoop({rows, depth, columns}, variant++));
      }
      ++variant;  // So that a width does not always meet one alignment.
    }
  }
}

TEST_P(MatmulTest, MatchesAPlainLoopInEveryLayoutAndAlignment) {
  for (const Size& size : {Size{7, 9, 113}, Size{3, 17, 35}, Size{9, 17, 3}}) {
    // Every pair of layouts meets every layout of the result and every addend.
    for (int variant = 0; variant < kLayouts * kLayouts * kResultLayouts * 3;
         ++variant) {
      ASSERT_NO_FATAL_FAILURE(ExpectAsPlainLoop(size, variant));
    }
  }
}

TEST_P(MatmulTest, MatchesAPlainLoopAcrossCacheBlocks) {
  for (const Size& size : {Size{101, 5, 99}, Size{5, 259, 97}, Size{7, 5, 531},
                           Size{2, 1031, 5}, Size{5, 1029, 3}}) {
    for (int variant = 0; variant < kLayouts * kLayouts; ++variant) {
      ASSERT_NO_FATAL_FAILURE(ExpectAsPlainLoop(size, variant));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, MatmulTest,
                         ::testing::Values(HWY_AVX3, HWY_AVX2, HWY_SSE4,
                                           HWY_NEON, HWY_STATIC_TARGET),
                         [](const auto& each) {
                           return hwy::TargetName(each.param) +
                                  ("_" + std::to_string(each.index));
                         });

TEST(MatmulBitsTest, Avx512RoundsAsAvx2Does) {
  if (!Choose(HWY_AVX3)) GTEST_SKIP() << "this processor lacks AVX-512";
  for (int variant = 0; variant < kLayouts * kLayouts; ++variant) {
    const auto result = [&](int64_t target) {
      EXPECT_TRUE(Choose(target));
      return Problem({13, 300, 147}, variant, /*exact=*/false)
          .ByKernel(variant % 2 == 1);
    };
    EXPECT_EQ(result(HWY_AVX3), result(HWY_AVX2)) << variant;
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace shapeline::nn::internal::cpu
