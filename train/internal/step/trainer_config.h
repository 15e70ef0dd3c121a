#pragma once

#include <memory>

#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/backend/ranks.h"
#include "shapeline/train/internal/graph/graph.h"
#include "shapeline/train/trainer.h"

namespace shapeline::nn::internal {

// What a trainer was created with.
struct TrainerConfig {
  Ranks& ranks() const { return Ranks::Of(options.communicator); }

  // Whether the next batch is uploaded during a step. Under a limit that memory
  // is better spent on the step itself.
  bool uploads_ahead() const {
    return backend->has_device_memory() && options.memory_limit == 0;
  }

  Graph graph;
  TrainerOptions options;
  std::shared_ptr<Backend> backend;
};

}  // namespace shapeline::nn::internal
