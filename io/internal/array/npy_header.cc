#include "shapeline/io/internal/array/npy_header.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>

#include "absl/strings/escaping.h"
#include "shapeline/base/text.h"
#include "shapeline/io/internal/file_errors.h"

namespace shapeline::internal {
namespace {

absl::Status RefusePickle() {
  return BadData(
      "it holds pickled Python objects, which are never loaded; save arrays of "
      "plain numbers: ragged rows as their values and their offsets, and a "
      "dictionary with numpy.savez");
}

// Reads the part of Python that NumPy writes in a header.
class NpyDictionary {
 public:
  explicit NpyDictionary(std::string_view text) : rest_(text) {}

  absl::StatusOr<ArrayLayout> Parse() {
    if (!Take("{")) return Expected("a dictionary");
    std::set<std::string_view> seen;
    while (!Take("}")) {
      const std::optional<std::string_view> key = TakeString();
      if (!key || !seen.insert(*key).second || !Take(":")) {
        return Expected("a new key and a colon");
      }
      SL_RETURN_IF_ERROR(ParseValue(*key));
      if (!Take(",") && !rest_.starts_with('}')) return Expected("a comma");
    }
    if (seen.size() != 3) return Expected("descr, fortran_order and shape");
    SkipSpace();
    if (!rest_.empty()) return Expected("the end");
    if (layout_.complex) SL_RETURN_IF_ERROR(AddAxis(2));
    return layout_;
  }

 private:
  absl::Status ParseValue(std::string_view key) {
    if (key == "descr") return ParseType();
    if (key == "shape") return ParseShape();
    if (key != "fortran_order")
      return Expected("descr, fortran_order or shape");
    layout_.column_major = Take("True");
    return layout_.column_major || Take("False") ? absl::OkStatus()
                                                 : Expected("True or False");
  }

  absl::Status ParseType() {
    if (Take("[")) {
      return absl::UnimplementedError(
          "it holds a structured array, not plain numbers; save each field as "
          "an array of its own");
    }
    const std::optional<std::string_view> text = TakeString();
    if (!text || text->size() < 2) return Expected("a type");
    std::string_view code = *text;
    StoredType& type = layout_.type;
    if (code[0] == '<' || code[0] == '>') type.big_endian = code[0] == '>';
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code[0] == 'O') return RefusePickle();
    const auto [end, error] =
        std::from_chars(code.data() + 1, code.data() + code.size(), type.bytes);
    layout_.complex = code[0] == 'c' && type.bytes % 2 == 0;
    type.kind = layout_.complex ? 'f' : code[0];
    if (layout_.complex) type.bytes /= 2;
    if (error == std::errc() && end == code.data() + code.size() &&
        type.IsReadable()) {
      return absl::OkStatus();
    }
    const char* what = code.find_first_of("SUa") == 0  ? "strings"
                       : code.find_first_of("Mm") == 0 ? "times"
                                                       : "values";
    return absl::UnimplementedError(Cat("it holds ", what, " of the type ",
                                        Excerpt(*text), ", not plain numbers"));
  }

  absl::Status ParseShape() {
    if (!Take("(")) return Expected("a shape");
    while (!Take(")")) {
      int64_t extent = 0;
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) return Expected("an extent");
      rest_.remove_prefix(end - rest_.data());
      Take("L");  // Python 2 marks long integers.
      SL_RETURN_IF_ERROR(AddAxis(extent));
      if (!Take(",") && !rest_.starts_with(')')) return Expected("a comma");
    }
    return absl::OkStatus();
  }

  absl::Status AddAxis(int64_t extent) {
    if (layout_.shape.rank() == kMaxRank - 1) {
      return BadData("it has more than ", kMaxRank - 1, " axes");
    }
    layout_.shape.push_back(extent);
    return absl::OkStatus();
  }

  void SkipSpace() {
    rest_.remove_prefix(
        std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool Take(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string_view> TakeString() {
    const char quote = Take("'") ? '\'' : Take("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) return std::nullopt;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  static std::string Excerpt(std::string_view text) {
    return '"' + absl::CHexEscape(std::string(text.substr(0, 24))) + '"';
  }

  absl::Status Expected(std::string_view what) const {
    return BadData("its header is damaged: expected ", what, " before ",
                   Excerpt(rest_));
  }

  std::string_view rest_;
  ArrayLayout layout_;
};

absl::Status CheckNpySize(const ArrayLayout& layout, int64_t present) {
  // An empty array's other extents must not overflow a stride either.
  int64_t widest = sizeof(long double);
  for (const int64_t extent : layout.shape) {
    if (__builtin_mul_overflow(widest, std::max<int64_t>(extent, 1), &widest)) {
      return BadData("its header is damaged: no array has the shape ",
                     layout.shape);
    }
  }
  const int64_t promised = layout.shape.elements() * layout.type.bytes;
  if (promised == present) return absl::OkStatus();
  return BadData(
      promised > present ? "it is truncated" : "it holds more than one array",
      ": its header promises ", layout.TypeName(), layout.shape, " in ",
      CountOf(promised, "byte"), ", but ", present,
      present == 1 ? " follows" : " follow");
}

}  // namespace

std::string ArrayLayout::TypeName() const {
  if (type.kind == 'b') return "bool";
  if (complex) return Cat("complex", 16 * type.bytes);
  return Cat(type.kind == 'f'   ? "float"
             : type.kind == 'u' ? "uint"
                                : "int",
             8 * type.bytes);
}

absl::StatusOr<ArrayLayout> ReadNpyHeader(ByteSource& bytes,
                                          const ReadLimits& limits) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 12));
  if (start.empty()) return BadData("the file is empty");
  if (start[0] == '\x80') return RefusePickle();
  if (!start.starts_with(kNpySignature)) {
    return BadData("expected an .npy or .npz file, but it starts with \"",
                   absl::CHexEscape(start), "\"; DecodeRaw reads raw numbers");
  }
  if (start.size() < 12) return BadData("it is truncated within its header");
  const int version = static_cast<uint8_t>(start[6]);
  if (version < 1 || version > 3) {
    return BadData("it has .npy version ", version,
                   ", but this release reads 1 to 3");
  }
  const int width = version == 1 ? 2 : 4;
  const auto size = static_cast<int64_t>(LittleEndian(start.substr(8, width)));
  if (size > limits.header_bytes) {
    return OverLimit(Cat("its header has ", size, " bytes"),
                     limits.header_bytes, "header_bytes");
  }
  const int64_t offset = 8 + width + size;
  if (offset > bytes.size())
    return BadData("it is truncated within its header");
  SL_ASSIGN_OR_RETURN(const std::string& text, bytes.Peek(8 + width, size));
  SL_ASSIGN_OR_RETURN(ArrayLayout layout, NpyDictionary(text).Parse());
  layout.offset = offset;
  layout.column_major &= layout.shape.rank() > (layout.complex ? 2 : 1);
  SL_RETURN_IF_ERROR(CheckNpySize(layout, bytes.size() - offset));
  return layout;
}

std::string MakeNpyHeader(DType dtype, const Shape& shape) {
  const StoredType type = StoredType::Of(dtype);
  std::string text =
      Cat("{'descr': '",
          type.bytes == 1   ? '|'
          : type.big_endian ? '>'
                            : '<',
          type.kind, type.bytes, "', 'fortran_order': False, 'shape': (",
          Join(shape, ", "), shape.rank() == 1 ? "," : "", "), }");
  // The values start at a multiple of 64 bytes, after a line end.
  constexpr size_t kPreamble = 10;
  text.append(63 - (kPreamble + text.size()) % 64, ' ') += '\n';
  return Cat(kNpySignature, '\1', '\0', static_cast<char>(text.size() % 256),
             static_cast<char>(text.size() / 256), text);
}

}  // namespace shapeline::internal
