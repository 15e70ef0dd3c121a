// The rules by which loader threads and the interpreter share the GIL. A thread
// that holds it never waits for a loader, since that may be waiting for it.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

namespace shapeline::python {

namespace nb = nanobind;

// Keeps the interpreter from shutting down while another thread may use it.
class InterpreterUse {
 public:
  InterpreterUse();
  InterpreterUse(const InterpreterUse&) = delete;
  InterpreterUse& operator=(const InterpreterUse&) = delete;
  ~InterpreterUse();

  // False once Python is exiting: the GIL must then be left alone.
  bool granted() const { return granted_; }

 private:
  bool granted_;
};

// Holds the GIL, on any thread. Once Python is exiting, it throws Exiting.
class Gil {
 public:
  struct Exiting : std::exception {
    const char* what() const noexcept override { return "Python is exiting"; }
  };

  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil();

 private:
  InterpreterUse use_;
  PyGILState_STATE state_;
};

// A Python object that any thread may copy and drop.
using SharedObject = std::shared_ptr<const nb::handle>;
SharedObject Share(nb::handle object);

template <typename Function>
auto WithoutGil(const Function& function) {
  const nb::gil_scoped_release released;
  return function();
}

// Drops an object whose destructor waits for loader threads.
void DropWithoutGil(std::shared_ptr<void> object);

// For atexit: refuses further uses, and waits for those under way.
void EndInterpreterUses();

}  // namespace shapeline::python
