#include "shapeline/python/native/interruptible.h"

#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "shapeline/python/native/errors.h"

namespace shapeline::python {
namespace {

struct BackgroundWork {
  std::mutex mutex;
  std::condition_variable finished;
  std::vector<std::function<void()>> posted;
  bool done = false;
  bool abandoned = false;
  std::exception_ptr thrown;
};

void Await(BackgroundWork& work) {
  for (bool done = false; !done;) {
    std::vector<std::function<void()>> posted;
    WithoutGil([&] {
      std::unique_lock lock(work.mutex);
      done = work.finished.wait_for(lock, kSignalInterval,
                                    [&] { return work.done; });
      posted.swap(work.posted);
    });
    for (const std::function<void()>& callback : posted) callback();
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

}  // namespace

void RunInterruptibly(std::function<void(const Post&)> work) {
  const auto state = std::make_shared<BackgroundWork>();
  std::thread thread([state, work = std::move(work)]() mutable {
    const InterpreterUse use;
    try {
      if (!use.granted()) throw Gil::Exiting();
      std::exchange(work, nullptr)([state](std::function<void()> callback) {
        const std::lock_guard lock(state->mutex);
        if (state->abandoned) throw std::runtime_error("it was interrupted");
        state->posted.push_back(std::move(callback));
      });
    } catch (...) {
      state->thrown = std::current_exception();
    }
    const std::lock_guard lock(state->mutex);
    state->done = true;
    state->finished.notify_one();
  });
  try {
    Await(*state);
  } catch (...) {
    thread.detach();
    const std::lock_guard lock(state->mutex);
    state->abandoned = true;
    throw;
  }
  WithoutGil([&] { thread.join(); });
  if (state->thrown) std::rethrow_exception(state->thrown);
}

LoaderOptions ForPython(LoaderOptions options, const Post& post) {
  options.progress = Posting(post, options.progress);
  options.is_fatal = [own = options.is_fatal](const absl::Status& error) {
    return IsFatalInPython(error) || (own && own(error));
  };
  return options;
}

}  // namespace shapeline::python
