#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "shapeline/io/internal/text/text_files.h"
#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal {

// Whether a path in a cell is used as it is, without the root.
bool IsAbsolutePath(std::string_view path);

// One scalar or list of numbers for each row of some text files, kept end to
// end. It is filled before it is shared. A record's files are the one that a
// path names, and "file:line".
class CellColumn final : public Column {
 public:
  struct Kind {
    DType dtype = DType::kString;
    bool lists = false;
    // With one, which is empty or ends in a slash, the cells are paths.
    std::optional<std::string> root = {};
  };

  CellColumn(const Kind& kind, std::shared_ptr<const RowLines> lines);

  // A string, or the bytes of numbers.
  void Add(std::string_view cell);
  std::string_view operator[](int64_t id) const;

  uint64_t Fingerprint() const;

  absl::StatusOr<Shape> Extents(Scratch&, const Visit& visit) const override;
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override;

 private:
  struct Cells;

  CellColumn(const Kind& kind, const std::shared_ptr<Cells>& cells);

  Cells& cells_;  // Its provenance.
  bool lists_;
};

}  // namespace shapeline::internal
