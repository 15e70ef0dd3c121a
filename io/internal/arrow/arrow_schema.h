// An Arrow schema as a flat list of leaves, each of which can become a field.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/io/arrow_interface.h"
#include "shapeline/io/internal/array/stored_numbers.h"

namespace shapeline::internal::arrow {

enum class Layout : uint8_t {
  // These three lead from one element to one element of another array.
  kStruct,
  kDictionary,
  kRunEnd,
  // These to a run of a child's elements. A map is a list of structs.
  kList,
  kListView,
  kFixedList,
  // And these hold the values.
  kBinary,
  kBinaryView,
  kFixedBinary,
  kNumber,
  kDecimal,
  kBool,
  kNull,
  kUnsupported,
};

// One array on the way from a chunk to a leaf.
struct Level {
  bool is_list() const {
    return layout >= Layout::kList && layout <= Layout::kFixedList;
  }
  bool is_binary() const {
    return layout >= Layout::kBinary && layout <= Layout::kFixedBinary;
  }

  Layout layout = Layout::kUnsupported;
  // Of its values, offsets, dictionary indices or run ends.
  StoredType type = {};
  // Of a fixed-size list or binary.
  int64_t size = 0;
  // Of a decimal.
  int scale = 0;
  // Whether a binary is a string.
  bool is_text = false;
  // The child that the way goes on in.
  int64_t child = 0;
  // The same in all leaves below this array, and in no others.
  int64_t id = 0;
};

struct Leaf {
  // With dots between the members of structs.
  std::string name;
  std::vector<Level> levels;
  // Arrow's name for the values' type, if no DType is the same.
  std::string foreign_type;
};

// A schema that is no struct gives one column, called "value" if it has no
// name.
absl::StatusOr<std::vector<Leaf>> ListLeaves(const ArrowSchema& schema);

}  // namespace shapeline::internal::arrow
