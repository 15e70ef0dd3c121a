#include "shapeline/pipeline/internal/map/mapped_provenance.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

namespace shapeline::internal {
namespace {

class OutputProvenance final : public Provenance {
 public:
  OutputProvenance(std::shared_ptr<const Mapping> mapping, int output)
      : mapping_(std::move(mapping)), output_(output) {}

  void ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                 FileList& list) const override {
    mapping_->ListFiles(scratch, visit, interval, list);
  }

  Recomputation FindRecomputation(Scratch& scratch, const Visit& visit,
                                  Access access) const override {
    // Or a chain of ops on two fields would take exponential time.
    Answer& last =
        scratch.State<std::array<Answer, 3>>(this)[static_cast<int>(access)];
    if (last.visit != visit) last = {visit, Find(scratch, visit, access)};
    return last.found;
  }

  bool RunsOps() const override { return true; }

 private:
  struct Answer {
    std::optional<Visit> visit;
    Recomputation found;
  };

  Recomputation Find(Scratch& scratch, const Visit& visit,
                     Access access) const {
    const Mapping& mapping = *mapping_;
    Recomputation most;
    if (access != Access::kOnce) {
      const WindowKernel* kernel =
          mapping.StateIn(scratch).caller.window_kernel();
      if (kernel != nullptr && mapping.Seeks(visit) &&
          (access == Access::kWindowPerPart || kernel->Narrows())) {
        return mapping.InputOf(output_).provenance()->FindRecomputation(
            scratch, visit, Access::kWindowPerPart);
      }
      if (mapping.records() == 1)
        return {};  // Each thread keeps its last result.
      access = Access::kWholePerPart;
      most.values =
          mapping.Extents(scratch, visit, output_).value_or(Shape()).elements();
    }
    for (const ColumnPtr& input : mapping.inputs()) {
      Recomputation found =
          input->provenance()->FindRecomputation(scratch, visit, access);
      if (access == Access::kWholePerPart) {
        found.values = std::max(
            found.values,
            input->Extents(scratch, visit).value_or(Shape()).elements());
      }
      if (found.values > most.values) most = found;
    }
    return most;
  }

  std::shared_ptr<const Mapping> mapping_;
  int output_;
};

}  // namespace

ProvenancePtr MappedProvenance(std::shared_ptr<const Mapping> mapping,
                               int output) {
  return std::make_shared<OutputProvenance>(std::move(mapping), output);
}

}  // namespace shapeline::internal
