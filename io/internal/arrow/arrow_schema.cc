#include "shapeline/io/internal/arrow/arrow_schema.h"

#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal::arrow {
namespace {

struct Format {
  // One that ends in a colon goes on with parameters.
  std::string_view text;
  Layout layout;
  StoredType type = {};
  const char* foreign_type = "";
};

constexpr StoredType kInt32 = {'i', 4};
constexpr StoredType kInt64 = {'i', 8};

constexpr Format kFormats[] = {
    {"n", Layout::kNull, {}, "null"},
    {"b", Layout::kBool, {'b', 1}},
    {"c", Layout::kNumber, {'i', 1}},
    {"C", Layout::kNumber, {'u', 1}},
    {"s", Layout::kNumber, {'i', 2}},
    {"S", Layout::kNumber, {'u', 2}},
    {"i", Layout::kNumber, kInt32},
    {"I", Layout::kNumber, {'u', 4}},
    {"l", Layout::kNumber, kInt64},
    {"L", Layout::kNumber, {'u', 8}},
    {"e", Layout::kNumber, {'f', 2}},
    {"f", Layout::kNumber, {'f', 4}},
    {"g", Layout::kNumber, {'f', 8}, "float64"},
    {"d:", Layout::kDecimal, {'i', 16}, "decimal"},
    {"tdD", Layout::kNumber, kInt32, "date32[day]"},
    {"tdm", Layout::kNumber, kInt64, "date64[ms]"},
    {"tts", Layout::kNumber, kInt32, "time32[s]"},
    {"ttm", Layout::kNumber, kInt32, "time32[ms]"},
    {"ttu", Layout::kNumber, kInt64, "time64[us]"},
    {"ttn", Layout::kNumber, kInt64, "time64[ns]"},
    {"tss:", Layout::kNumber, kInt64, "timestamp[s]"},
    {"tsm:", Layout::kNumber, kInt64, "timestamp[ms]"},
    {"tsu:", Layout::kNumber, kInt64, "timestamp[us]"},
    {"tsn:", Layout::kNumber, kInt64, "timestamp[ns]"},
    {"tDs", Layout::kNumber, kInt64, "duration[s]"},
    {"tDm", Layout::kNumber, kInt64, "duration[ms]"},
    {"tDu", Layout::kNumber, kInt64, "duration[us]"},
    {"tDn", Layout::kNumber, kInt64, "duration[ns]"},
    {"z", Layout::kBinary, kInt32},
    {"u", Layout::kBinary, kInt32},
    {"Z", Layout::kBinary, kInt64},
    {"U", Layout::kBinary, kInt64},
    {"vz", Layout::kBinaryView},
    {"vu", Layout::kBinaryView},
    {"w:", Layout::kFixedBinary},
    {"+l", Layout::kList, kInt32},
    {"+m", Layout::kList, kInt32},
    {"+L", Layout::kList, kInt64},
    {"+vl", Layout::kListView, kInt32},
    {"+vL", Layout::kListView, kInt64},
    {"+w:", Layout::kFixedList},
    {"+s", Layout::kStruct},
    {"+r", Layout::kRunEnd},
    {"+ud:", Layout::kUnsupported, {}, "dense_union"},
    {"+us:", Layout::kUnsupported, {}, "sparse_union"},
    {"tiM", Layout::kUnsupported, {}, "month_interval"},
    {"tiD", Layout::kUnsupported, {}, "day_time_interval"},
    {"tin", Layout::kUnsupported, {}, "month_day_nano_interval"},
};

bool ParseParameters(std::string_view text, Level& level) {
  const std::vector<std::string> words = absl::StrSplit(std::string(text), ',');
  if (level.layout == Layout::kFixedList ||
      level.layout == Layout::kFixedBinary) {
    int32_t size = 0;
    if (words.size() != 1 || !absl::SimpleAtoi(words[0], &size)) return false;
    level.size = size;
    return size >= 0;
  }
  if (level.layout != Layout::kDecimal) return true;
  // The precision, the scale and perhaps the width.
  int bits = 128;
  if (words.size() < 2 || !absl::SimpleAtoi(words[1], &level.scale) ||
      (words.size() > 2 && !absl::SimpleAtoi(words[2], &bits))) {
    return false;
  }
  level.type.bytes = bits / 8;
  return bits == 32 || bits == 64 || bits == 128 || bits == 256;
}

struct ParsedFormat {
  Level level;
  std::string foreign_type;
};

ParsedFormat ParseFormat(std::string_view text) {
  for (const Format& format : kFormats) {
    if (format.text.ends_with(':') ? !text.starts_with(format.text)
                                   : text != format.text) {
      continue;
    }
    Level level = {.layout = format.layout,
                   .type = format.type,
                   .is_text = text == "u" || text == "U" || text == "vu"};
    if (!ParseParameters(text.substr(format.text.size()), level)) break;
    return {level, format.foreign_type};
  }
  return {{}, "with the format " + Quote(text)};
}

bool IsWellFormed(const ArrowSchema* schema) {
  return schema != nullptr && schema->format != nullptr &&
         schema->n_children >= 0 &&
         (schema->n_children == 0 || schema->children != nullptr);
}

bool IsIndexType(const ParsedFormat& format) {
  return format.level.layout == Layout::kNumber &&
         format.level.type.kind != 'f' && format.foreign_type.empty();
}

class LeafLister {
 public:
  absl::Status Add(const ArrowSchema* schema, Leaf way) {
    constexpr size_t kDeepest = 64;
    const auto malformed = [&] {
      return Invalid("the schema of ", Quote(way.name), " is malformed");
    };
    if (!IsWellFormed(schema)) return malformed();
    if (way.levels.size() == kDeepest) {
      return Invalid("the schema is nested over ", kDeepest, " levels deep");
    }
    const ParsedFormat format = ParseFormat(schema->format);
    Level& level = way.levels.emplace_back(format.level);
    level.id = next_id_++;
    if (schema->dictionary != nullptr) {
      if (!IsIndexType(format)) return malformed();
      level.layout = Layout::kDictionary;
      return Add(schema->dictionary, std::move(way));
    }
    if (level.layout == Layout::kStruct) return AddMembers(*schema, way);
    if (level.layout == Layout::kRunEnd) {
      if (schema->n_children != 2 || !IsWellFormed(schema->children[0])) {
        return malformed();
      }
      const ParsedFormat ends = ParseFormat(schema->children[0]->format);
      if (!IsIndexType(ends)) return malformed();
      level.type = ends.level.type;
      level.child = 1;
      return Add(schema->children[1], std::move(way));
    }
    if (level.is_list()) {
      if (schema->n_children != 1) return malformed();
      return Add(schema->children[0], std::move(way));
    }
    way.foreign_type = format.foreign_type;
    leaves.push_back(std::move(way));
    return absl::OkStatus();
  }

  std::vector<Leaf> leaves;

 private:
  absl::Status AddMembers(const ArrowSchema& schema, const Leaf& way) {
    for (int64_t i = 0; i < schema.n_children; ++i) {
      const ArrowSchema* member = schema.children[i];
      Leaf next = way;
      next.levels.back().child = i;
      if (way.levels.size() > 1) next.name += '.';
      if (member != nullptr && member->name != nullptr) {
        next.name += member->name;
      }
      SL_RETURN_IF_ERROR(Add(member, std::move(next)));
    }
    return absl::OkStatus();
  }

  int64_t next_id_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Leaf>> ListLeaves(const ArrowSchema& schema) {
  Leaf root;
  if (schema.format != nullptr && std::string_view(schema.format) != "+s") {
    const bool named = schema.name != nullptr && *schema.name != '\0';
    root.name = named ? schema.name : "value";
  }
  LeafLister lister;
  SL_RETURN_IF_ERROR(lister.Add(&schema, std::move(root)));
  return std::move(lister.leaves);
}

}  // namespace shapeline::internal::arrow
