#include "shapeline/train/internal/step/arena.h"

#include <algorithm>

#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal {

int Arena::Add(int64_t size, int first, int last) {
  blocks_.push_back({Aligned(size), first, last});
  return static_cast<int>(blocks_.size()) - 1;
}

// Largest first, each at the lowest offset that is free throughout its life.
int64_t Arena::LayOut() {
  std::vector<Block*> waiting;
  for (Block& block : blocks_) {
    if (block.size > 0) waiting.push_back(&block);
  }
  std::ranges::sort(waiting, [](const Block* a, const Block* b) {
    return a->size != b->size ? a->size > b->size : a < b;
  });
  int64_t size = 0;
  std::vector<const Block*> placed;  // By offset.
  for (Block* block : waiting) {
    for (const Block* other : placed) {
      if (other->last < block->first || block->last < other->first) continue;
      if (block->offset + block->size <= other->offset) break;
      block->offset = std::max(block->offset, other->offset + other->size);
    }
    placed.insert(
        std::ranges::upper_bound(placed, block->offset, {}, &Block::offset),
        block);
    size = std::max(size, block->offset + block->size);
  }
  return size;
}

}  // namespace shapeline::nn::internal
