#include "shapeline/pipeline/op.h"

#include <utility>

namespace shapeline {
namespace {

class FunctionKernel final : public Kernel {
 public:
  explicit FunctionKernel(std::function<absl::Status(KernelCall&)> run)
      : run_(std::move(run)) {}

  absl::Status Run(KernelCall& call) override { return run_(call); }

 private:
  std::function<absl::Status(KernelCall&)> run_;
};

}  // namespace

void Counts::Add(std::string_view what, int64_t count) {
  if (count == 0) return;
  auto found = totals_.find(what);
  if (found == totals_.end()) found = totals_.emplace(what, 0).first;
  found->second += count;
}

std::unique_ptr<Kernel> Kernel::From(
    std::function<absl::Status(KernelCall&)> run) {
  return std::make_unique<FunctionKernel>(std::move(run));
}

}  // namespace shapeline
