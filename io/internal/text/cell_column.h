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
// it is shared. A record's files are the one that a path names, and
// "file:line".
class CellColumn final : public Column {
 public:
  // With a `root`, which is empty or ends in a slash, the cells are paths.
  CellColumn(DType dtype, std::shared_ptr<const RowLines> lines,
             std::optional<std::string> root = std::nullopt);

  // A string, or the bytes of a number.
  void Add(std::string_view cell);
  std::string_view operator[](int64_t id) const;

  uint64_t Fingerprint() const;

  absl::StatusOr<Shape> Extents(Scratch&, const Visit&) const override {
    return Shape();
  }
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;

 private:
  struct Cells;

  CellColumn(DType dtype, const std::shared_ptr<Cells>& cells);

  Cells& cells_;  // Its provenance.
};

}  // namespace shapeline::internal
