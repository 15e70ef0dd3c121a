// The child of a fork() has none of its parent's other threads. Joining them
// there never returns, and nor may locking a mutex that they use.
#pragma once

#include <memory>
#include <utility>

namespace shapeline::internal {

// Tells whether it was made in this process, or copied into it by fork().
class ForkDetector {
 public:
  bool forked() const { return forks_ != Forks(); }

 private:
  static int Forks();

  int forks_ = Forks();
};

// Owns an object that has threads. A forked child leaks it.
template <typename T>
class ProcessLocal {
 public:
  ProcessLocal() = default;
  ProcessLocal(const ProcessLocal&) = delete;
  ProcessLocal& operator=(const ProcessLocal&) = delete;
  ~ProcessLocal() { Reset(nullptr); }

  void Reset(std::unique_ptr<T> object) {
    // NOLINTNEXTLINE(bugprone-unused-return-value)
    if (forked()) object_.release();
    object_ = std::move(object);
    process_ = {};
  }

  // The object must not be used if this is true.
  bool forked() const { return process_.forked(); }
  T* get() const { return object_.get(); }
  T* operator->() const { return object_.get(); }

 private:
  std::unique_ptr<T> object_;
  ForkDetector process_;
};

}  // namespace shapeline::internal
