#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

// Each stage checks every record, and a record's extents follow from all the
// stages before. So that a long chain is not quadratic, Open notes them in a
// table every few stages. The tables go with this object.
class ExtentsTables {
 public:
  struct Table;

  ExtentsTables() = default;
  ExtentsTables(const ExtentsTables&) = delete;
  ExtentsTables& operator=(const ExtentsTables&) = delete;
  ~ExtentsTables();

  // Gives a table to those of the stage's columns that end a long chain, if
  // enough stages follow for that to pay.
  absl::Status Add(OpenContext& context, int stages_left, Records& records);

 private:
  std::vector<std::shared_ptr<Table>> tables_;
};

}  // namespace shapeline::internal
