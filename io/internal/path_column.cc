#include "shapeline/io/internal/path_column.h"

#include <memory>
#include <utility>

namespace shapeline::internal {
namespace {

struct PathMaker final : Provenance {
  void ListFiles(Scratch&, const Visit& visit, Interval,
                 FileList& list) const override {
    assign(visit.id, list.files.emplace_back());
  }
  bool HoldsPaths() const override { return true; }

  std::function<void(int64_t, std::string&)> assign;
};

class MadePaths final : public Column {
 public:
  explicit MadePaths(const std::shared_ptr<const PathMaker>& maker)
      : Column(DType::kString, maker), maker_(*maker) {}

  absl::StatusOr<Shape> Extents(Scratch&, const Visit&) const override {
    return Shape();
  }

  absl::Status Fill(Scratch&, const Visit& visit, const Window&,
                    const MutableTensorRef& out) const override {
    maker_.assign(visit.id, out.As<std::string>()());
    return absl::OkStatus();
  }

 private:
  const PathMaker& maker_;  // Its provenance.
};

}  // namespace

ColumnPtr PathColumn(std::function<void(int64_t, std::string&)> assign) {
  const auto maker = std::make_shared<PathMaker>();
  maker->assign = std::move(assign);
  return std::make_shared<MadePaths>(maker);
}

}  // namespace shapeline::internal
