#include "shapeline/io/internal/arrow/arrow_arrays.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "shapeline/base/errors.h"

namespace shapeline::internal::arrow {
namespace {

const std::byte* Buffer(const ArrowArray& array, int64_t index) {
  return static_cast<const std::byte*>(array.buffers[index]);
}

template <typename T>
T Load(const std::byte* items, int64_t index) {
  T item;
  std::memcpy(&item, items + index * sizeof(T), sizeof(T));
  return item;
}

int64_t LoadInteger(const StoredType& type, const std::byte* items,
                    int64_t index) {
  const bool sign = type.kind == 'i';
  switch (type.bytes) {
    case 1:
      return sign ? Load<int8_t>(items, index) : Load<uint8_t>(items, index);
    case 2:
      return sign ? Load<int16_t>(items, index) : Load<uint16_t>(items, index);
    case 4:
      return sign ? int64_t{Load<int32_t>(items, index)}
                  : int64_t{Load<uint32_t>(items, index)};
    default:
      return Load<int64_t>(items, index);
  }
}

// Offset or dictionary index `index` of the run's array.
int64_t IntegerAt(const Run& run, int64_t index, int buffer = 1) {
  return LoadInteger(run.level->type, Buffer(*run.array, buffer),
                     run.array->offset + index);
}

bool Bit(const std::byte* bits, int64_t index) {
  return (std::to_integer<int>(bits[index / 8]) >> (index % 8) & 1) != 0;
}

bool HasNulls(const Run& run) {
  if (run.level->layout == Layout::kNull) return run.size > 0;
  if (run.level->layout == Layout::kRunEnd) return false;  // It has no bitmap.
  const std::byte* valid = Buffer(*run.array, 0);
  if (run.array->null_count == 0 || valid == nullptr) return false;
  int64_t at = run.array->offset + run.begin;
  for (const int64_t end = at + run.size; at < end;) {
    const bool whole_byte = at % 8 == 0 && at + 8 <= end;
    if (whole_byte ? valid[at / 8] != std::byte{0xFF} : !Bit(valid, at)) {
      return true;
    }
    at += whole_byte ? 8 : 1;
  }
  return false;
}

absl::Status CheckWithin(std::string_view what, int64_t begin, int64_t end,
                         int64_t size) {
  if (0 <= begin && begin <= end && end <= size) return absl::OkStatus();
  return BadData("the table is damaged: its ", what, " lead to ", begin, " to ",
                 end, " of ", size);
}

// Wraps round where damage would overflow, for CheckWithin to refuse.
int64_t EndOf(int64_t begin, int64_t size) {
  return static_cast<int64_t>(static_cast<uint64_t>(begin) +
                              static_cast<uint64_t>(size));
}

Run ChildOf(const Run& run, int64_t begin, int64_t size) {
  return {run.level + 1,
          run.level->layout == Layout::kDictionary
              ? run.array->dictionary
              : run.array->children[run.level->child],
          begin, size};
}

// The index of the first run that ends after the element.
int64_t FindRunEnd(const Run& element) {
  const Run ends = {element.level, element.array->children[0]};
  const int64_t index = element.array->offset + element.begin;
  int64_t low = 0;
  for (int64_t high = ends.array->length; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (IntegerAt(ends, middle) > index) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

absl::StatusOr<std::string_view> BytesOfView(const Run& binary) {
  // Four words: the size, and then the bytes themselves if they fit; or else
  // their start, their buffer and their offset in it.
  const ArrowArray& array = *binary.array;
  const std::byte* view = Buffer(array, 1) + 16 * (array.offset + binary.begin);
  const int64_t size = Load<int32_t>(view, 0);
  if (size >= 0 && size <= 12) {
    return std::string_view(reinterpret_cast<const char*>(view + 4), size);
  }
  const int64_t buffer = Load<int32_t>(view, 2);
  const int64_t begin = Load<int32_t>(view, 3);
  SL_RETURN_IF_ERROR(
      CheckWithin("views", buffer, buffer + 1, array.n_buffers - 3));
  const std::byte* sizes = Buffer(array, array.n_buffers - 1);
  SL_RETURN_IF_ERROR(
      CheckWithin("views", begin, begin + size, Load<int64_t>(sizes, buffer)));
  return std::string_view(
      reinterpret_cast<const char*>(Buffer(array, 2 + buffer)) + begin, size);
}

// It is exact where the unscaled integer fits 64 bits.
long double LoadUnscaled(const std::byte* decimal, int bytes) {
  if (bytes == 4) return Load<int32_t>(decimal, 0);
  int word = bytes / 8 - 1;
  auto value = static_cast<long double>(Load<int64_t>(decimal, word));
  while (--word >= 0) value = value * 0x1p64L + Load<uint64_t>(decimal, word);
  return value;
}

// Converts what `load(i)` gives, which is of the type `from`.
template <typename Loader>
absl::Status ConvertInBlocks(const StoredType& from, const Loader& load,
                             int64_t count, int64_t first_index, DType to,
                             std::byte* out) {
  std::array<decltype(load(0)), 256> block;
  for (int64_t done = 0; done < count; done += std::ssize(block)) {
    const int64_t size = std::min<int64_t>(block.size(), count - done);
    for (int64_t i = 0; i < size; ++i) block[i] = load(done + i);
    SL_RETURN_IF_ERROR(
        ConvertNumbers(from, reinterpret_cast<std::byte*>(block.data()), size,
                       first_index + done, to, out + done * ElementBytes(to)));
  }
  return absl::OkStatus();
}

int64_t BuffersOf(Layout layout) {
  switch (layout) {
    case Layout::kNull:
    case Layout::kRunEnd:
      return 0;
    case Layout::kStruct:
    case Layout::kFixedList:
      return 1;
    case Layout::kListView:
    case Layout::kBinary:
    case Layout::kBinaryView:
      return 3;
    default:
      return 2;
  }
}

bool HasBuffers(const Level& level, const ArrowArray* array) {
  constexpr int64_t kLongest = int64_t{1} << 56;
  const int64_t buffers = BuffersOf(level.layout);
  if (array == nullptr || array->length < 0 || array->length > kLongest ||
      array->offset < 0 || array->offset > kLongest ||
      array->n_buffers < buffers ||
      (buffers > 0 && array->buffers == nullptr)) {
    return false;
  }
  // A buffer of no bytes may be missing.
  if (buffers < 2 || array->length == 0 ||
      (level.layout == Layout::kFixedBinary && level.size == 0)) {
    return true;
  }
  return array->buffers[1] != nullptr &&
         (level.layout != Layout::kListView || array->buffers[2] != nullptr);
}

// Whether the array that `run` leads to is there, and long enough.
bool HasChild(const Run& run) {
  const Level& level = *run.level;
  const ArrowArray& array = *run.array;
  if (level.layout == Layout::kDictionary) return array.dictionary != nullptr;
  if (level.child >= array.n_children || array.children == nullptr ||
      array.children[level.child] == nullptr) {
    return false;
  }
  const int64_t length = array.children[level.child]->length;
  const int64_t end = array.length == 0 ? 0 : array.offset + array.length;
  switch (level.layout) {
    case Layout::kStruct:
      return end <= length;
    case Layout::kFixedList:
      return level.size == 0 || end <= length / level.size;
    case Layout::kRunEnd:
      return HasBuffers({.layout = Layout::kNumber}, array.children[0]) &&
             array.children[0]->length <= length;
    default:
      return true;
  }
}

}  // namespace

absl::Status CheckChunk(const Leaf& leaf, const ArrowArray& chunk) {
  for (Run run = {leaf.levels.data(), &chunk};
       HasBuffers(*run.level, run.array); run = ChildOf(run, 0, 0)) {
    if (run.level == &leaf.levels.back()) return absl::OkStatus();
    if (!HasChild(run)) break;
  }
  return BadData("the arrays of the column ", Quote(leaf.name),
                 " do not fit the schema");
}

absl::StatusOr<Run> Resolve(Run element) {
  while (!HasNulls(element)) {
    int64_t index = 0;
    switch (element.level->layout) {
      case Layout::kStruct:
        element = ChildOf(element, element.array->offset + element.begin, 1);
        break;
      case Layout::kDictionary:
        index = IntegerAt(element, element.begin);
        SL_RETURN_IF_ERROR(CheckWithin("dictionary indices", index,
                                       EndOf(index, 1),
                                       element.array->dictionary->length));
        element = ChildOf(element, index, 1);
        break;
      case Layout::kRunEnd:
        index = FindRunEnd(element);
        SL_RETURN_IF_ERROR(CheckWithin("run ends", index, index + 1,
                                       element.array->children[0]->length));
        element = ChildOf(element, index, 1);
        break;
      default:
        return element;
    }
  }
  return Run();
}

absl::StatusOr<Run> ItemsOf(const Run& list) {
  const Level& level = *list.level;
  if (level.layout == Layout::kFixedList) {
    return ChildOf(list, (list.array->offset + list.begin) * level.size,
                   list.size * level.size);
  }
  const int64_t begin = IntegerAt(list, list.begin);
  const int64_t end = level.layout == Layout::kList
                          ? IntegerAt(list, list.begin + list.size)
                          : EndOf(begin, IntegerAt(list, list.begin, 2));
  SL_RETURN_IF_ERROR(
      CheckWithin("list offsets", begin, end, list.array->children[0]->length));
  return ChildOf(list, begin, end - begin);
}

absl::StatusOr<std::string_view> BytesOf(const Run& binary) {
  const Level& level = *binary.level;
  const ArrowArray& array = *binary.array;
  if (level.layout == Layout::kBinaryView) return BytesOfView(binary);
  if (level.layout == Layout::kFixedBinary) {
    return std::string_view(reinterpret_cast<const char*>(Buffer(array, 1)) +
                                (array.offset + binary.begin) * level.size,
                            level.size);
  }
  // The interface gives no buffer's size, but the last offset implies it.
  const auto* text = reinterpret_cast<const char*>(Buffer(array, 2));
  const int64_t begin = IntegerAt(binary, binary.begin);
  const int64_t end = IntegerAt(binary, binary.begin + 1);
  SL_RETURN_IF_ERROR(
      CheckWithin("offsets", begin, end,
                  text == nullptr ? 0 : IntegerAt(binary, array.length)));
  return std::string_view(text + begin, end - begin);
}

std::optional<Run> DenseValues(Run run, bool through_lists) {
  while (run.size > 0 && !HasNulls(run)) {
    const Layout layout = run.level->layout;
    if (layout >= Layout::kNumber) return run;
    if (layout == Layout::kStruct) {
      run = ChildOf(run, run.array->offset + run.begin, run.size);
      continue;
    }
    if (layout != Layout::kFixedList &&
        (layout != Layout::kList || !through_lists)) {
      break;
    }
    run = ItemsOf(run).value_or(Run());
  }
  return std::nullopt;
}

const std::byte* AddressOf(const Run& numbers) {
  return Buffer(*numbers.array, 1) +
         (numbers.array->offset + numbers.begin) * numbers.level->type.bytes;
}

absl::Status ConvertValues(const Run& values, int64_t first_index, DType to,
                           std::byte* out) {
  const Level& level = *values.level;
  if (level.layout == Layout::kBool) {
    const auto load = [&](int64_t i) {
      return Bit(Buffer(*values.array, 1),
                 values.array->offset + values.begin + i);
    };
    return ConvertInBlocks(level.type, load, values.size, first_index, to, out);
  }
  const std::byte* in = AddressOf(values);
  if (level.layout == Layout::kDecimal) {
    const long double unit = std::pow(10.0L, level.scale);
    const auto load = [&](int64_t i) {
      return LoadUnscaled(in + i * level.type.bytes, level.type.bytes) / unit;
    };
    return ConvertInBlocks({'f', sizeof(long double)}, load, values.size,
                           first_index, to, out);
  }
  if (level.type == StoredType::Of(to)) {
    std::memcpy(out, in, values.size * level.type.bytes);
    return absl::OkStatus();
  }
  // It writes to its input only to swap bytes, and Arrow's order is our own.
  return ConvertNumbers(level.type, const_cast<std::byte*>(in), values.size,
                        first_index, to, out);
}

}  // namespace shapeline::internal::arrow
