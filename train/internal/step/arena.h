#pragma once

#include <cstdint>
#include <vector>

namespace shapeline::nn::internal {

// Lays out blocks of floats, of known lifetimes, in one piece of memory. Blocks
// that never live at the same time may overlap.
class Arena {
 public:
  // A block that lives from time `first` to time `last`, both included.
  // Returns its number.
  int Add(int64_t size, int first, int last);

  // Call it after the last Add. Returns the size of the whole.
  int64_t LayOut();

  int64_t offset(int block) const { return blocks_[block].offset; }

 private:
  struct Block {
    int64_t size = 0;
    int first = 0;
    int last = 0;
    int64_t offset = 0;
  };

  std::vector<Block> blocks_;
};

}  // namespace shapeline::nn::internal
