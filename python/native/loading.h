#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "shapeline/pipeline/loader.h"
#include "shapeline/pipeline/stream.h"
#include "shapeline/python/native/gil.h"

namespace shapeline::python {

// A Loader or a StreamLoader with its range in use, for any Python thread.
class OpenLoader {
 public:
  struct State {
    std::optional<Loader> loader = {};
    std::optional<StreamLoader> stream_loader = {};
    std::shared_ptr<Epoch> epoch = {};
    int64_t range = 0;  // How many there have been.
    std::mutex mutex = {};

    // NOLINTBEGIN(bugprone-unchecked-optional-access): Python knows which it
    // has.
    BatchSource& source() {
      if (loader) return *loader;
      return stream_loader.value();
    }
    Loader& planned() { return loader.value(); }
    // NOLINTEND(bugprone-unchecked-optional-access)
  };

  explicit OpenLoader(std::shared_ptr<State> state)
      : state_(std::move(state)) {}
  OpenLoader(OpenLoader&&) = default;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if no thread can be
  // started.
  ~OpenLoader() {
    if (state_ != nullptr) DropWithoutGil(std::move(state_));
  }

  // Calls `function(State&)` alone, and without the GIL.
  template <typename Function>
  auto Use(const Function& function) const {
    return WithoutGil([&] {
      const std::lock_guard lock(state_->mutex);
      return function(*state_);
    });
  }

  void Close() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace shapeline::python
