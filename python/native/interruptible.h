// Long calls, such as Open, run on a thread of their own, so that the caller's
// sees Ctrl-C whatever they are waiting for.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "shapeline/pipeline/loader_options.h"
#include "shapeline/python/native/gil.h"

namespace shapeline::python {

// How often a waiting caller looks for signals.
inline constexpr std::chrono::milliseconds kSignalInterval(50);

// Has the caller's thread run a callback. It throws once the caller has given
// up, and so ends the work.
using Post = std::function<void(std::function<void()>)>;

// `work` runs without the GIL, and may outlive the call.
void RunInterruptibly(std::function<void(const Post&)> work);

template <typename Work>
auto Interruptibly(Work work) {
  using Result = decltype(work(Post()));
  const auto result = std::make_shared<std::optional<Result>>();
  RunInterruptibly([result, work = std::move(work)](const Post& post) {
    *result = work(post);
  });
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): or else it has thrown.
  return *std::move(*result);
}

// A callback that hands each call of `progress`, which may be empty, to `post`.
template <typename Event>
std::function<void(const Event&)> Posting(
    const Post& post, const std::function<void(const Event&)>& progress) {
  return [post, progress](const Event& event) {
    post([progress, event] {
      if (progress) progress(event);
    });
  };
}

// With its progress posted, and Python's own fatal errors.
LoaderOptions ForPython(LoaderOptions options, const Post& post);

}  // namespace shapeline::python
