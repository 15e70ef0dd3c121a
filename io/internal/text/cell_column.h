#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal {

// Where the rows of a text file start.
struct RowLines {
  std::string file;
  std::vector<int64_t> numbers = {};
};

// One scalar for each row of a text file, kept end to end. It is filled before
// it is shared.
class CellColumn final : public Column {
 public:
  // With a `root`, which is empty or ends in a slash, the cells are paths.
  CellColumn(DType dtype, std::shared_ptr<const RowLines> lines,
             std::optional<std::string> root = std::nullopt);

  // A string, or the bytes of a number.
  void Add(std::string_view cell);
  std::string_view operator[](int64_t id) const;

  bool has_paths() const { return root_.has_value(); }
  uint64_t Fingerprint() const;

  // A string cell's value: a relative path gets the root before it.
  void CopyString(int64_t id, std::string& out) const;

  absl::StatusOr<Shape> Extents(Scratch&, const Visit&) const override {
    return Shape();
  }
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;
  // Gives "file:line", after the file that a path names.
  void Trace(Scratch& scratch, const Visit& visit, Interval interval,
             std::vector<std::string>& files) const override;

 private:
  std::shared_ptr<const RowLines> lines_;
  std::optional<std::string> root_;
  std::string cells_;
  std::vector<int64_t> starts_ = {0};
};

}  // namespace shapeline::internal
