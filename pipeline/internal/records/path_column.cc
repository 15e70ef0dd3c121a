#include "shapeline/pipeline/internal/records/path_column.h"

#include <utility>

namespace shapeline::internal {
namespace {

class TracedPaths final : public RoutedColumn {
 public:
  explicit TracedPaths(ColumnPtr strings)
      : RoutedColumn(DType::kString), strings_(std::move(strings)) {}

  void Trace(Scratch& scratch, const Visit& visit, Interval interval,
             std::vector<std::string>& files) const override {
    strings_->Trace(scratch, visit, interval, files);
    // A failure here traces again, but only the stages before this one.
    const absl::StatusOr<TensorRef> path = strings_->Get(scratch, visit);
    if (path.ok()) files.push_back(path->As<std::string>()());
  }

 private:
  Target Route(Scratch& scratch, const Visit& visit) const override {
    return {*strings_, scratch, visit};
  }

  ColumnPtr strings_;
};

}  // namespace

ColumnPtr AsPaths(ColumnPtr strings) {
  return std::make_shared<TracedPaths>(std::move(strings));
}

}  // namespace shapeline::internal
