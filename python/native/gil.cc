#include "shapeline/python/native/gil.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace shapeline::python {
namespace {

std::atomic<bool> exiting = false;
std::atomic<int> uses = 0;
thread_local int own_uses = 0;

// The other threads do not exist in the child of a fork.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { uses = own_uses; });

// Python's state for one of our threads. Making it for each call would cost
// more than a small function, and lose the function's threading.local values.
class ThreadState {
 public:
  ThreadState() {
    if (PyGILState_GetThisThreadState() != nullptr) return;
    ensured_ = PyGILState_Ensure();
    saved_ = PyEval_SaveThread();
  }
  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;
  ~ThreadState() {
    const InterpreterUse use;
    if (saved_ == nullptr || !use.granted()) return;
    PyEval_RestoreThread(saved_);
    PyGILState_Release(ensured_);
  }

 private:
  PyGILState_STATE ensured_ = PyGILState_UNLOCKED;
  PyThreadState* saved_ = nullptr;
};

}  // namespace

InterpreterUse::InterpreterUse() {
  ++uses;
  ++own_uses;
  granted_ = !exiting;
}

InterpreterUse::~InterpreterUse() {
  --own_uses;
  --uses;
}

Gil::Gil() {
  if (!use_.granted()) throw Exiting();
  thread_local const ThreadState state;
  state_ = PyGILState_Ensure();
}

Gil::~Gil() { PyGILState_Release(state_); }

SharedObject Share(nb::handle object) {
  return {new nb::handle(object.inc_ref()), [](const nb::handle* shared) {
            if (const InterpreterUse use; use.granted()) {
              const nb::gil_scoped_acquire held;
              shared->dec_ref();
            }
            delete shared;
          }};
}

void DropWithoutGil(std::shared_ptr<void> object) {
  if (own_uses == 0) return WithoutGil([&] { object.reset(); });
  // The garbage collector has run within a stage's function, so this may be one
  // of the threads to wait for.
  std::thread([dropped = std::move(object)]() mutable {
    const InterpreterUse use;
    dropped.reset();
  }).detach();
}

void EndInterpreterUses() {
  exiting = true;
  while (uses > own_uses) {
    WithoutGil(
        [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

}  // namespace shapeline::python
