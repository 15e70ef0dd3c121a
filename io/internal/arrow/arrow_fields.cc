#include "shapeline/io/internal/arrow/arrow_fields.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline::internal::arrow {
namespace {

// The leaf of that name, or else the members of the struct.
absl::StatusOr<std::vector<const Leaf*>> FindLeaves(
    const std::vector<Leaf>& leaves, const std::string& name) {
  std::vector<const Leaf*> found;
  for (const Leaf& leaf : leaves) {
    if (leaf.name == name) found.push_back(&leaf);
  }
  if (found.size() > 1) {
    return Invalid("the table has several columns named ", Quote(name),
                   "; rename them there");
  }
  if (!found.empty()) return found;
  for (const Leaf& leaf : leaves) {
    if (leaf.name.starts_with(name + '.')) found.push_back(&leaf);
  }
  if (!found.empty()) return found;
  return Invalid(
      "there is no column ", Quote(name), "; the table has ",
      Join(leaves, ", ", [](const Leaf& leaf) { return Quote(leaf.name); }));
}

absl::StatusOr<DType> ChooseDType(const Leaf& leaf, const ArrowColumn& column) {
  const Level& values = leaf.levels.back();
  if (values.layout == Layout::kUnsupported) {
    return Invalid("its type ", leaf.foreign_type,
                   " is not supported; cast it to numbers or strings, or leave "
                   "it out of `columns`");
  }
  if (values.is_binary()) {
    const DType dtype = column.dtype.value_or(
        values.is_text || column.path ? DType::kString : DType::kU8);
    if (dtype == DType::kString || dtype == DType::kU8) return dtype;
    return Invalid("strings and binaries are read as string or u8, but not as ",
                   dtype, "; Map them to numbers, as with Encode");
  }
  if (values.layout == Layout::kNull) {
    if (column.dtype || column.path)
      return column.dtype.value_or(DType::kString);
    return Invalid(
        "it has only nulls, of no type; leave it out of `columns`, or give it "
        "a `dtype` there");
  }
  const bool fractional = values.type.kind == 'f' || values.scale != 0;
  if (!column.dtype && !leaf.foreign_type.empty()) {
    return Invalid("its type ", leaf.foreign_type,
                   " is not supported; to convert it, give it the `dtype` ",
                   fractional ? DType::kF32 : DType::kI64, " in `columns`");
  }
  if (column.dtype == DType::kString) {
    return Invalid("numbers are not read as strings; cast it in the table");
  }
  if (column.dtype && values.scale != 0 && !IsFloatingPoint(*column.dtype)) {
    return Invalid("a decimal with a scale needs a floating-point `dtype`");
  }
  return column.dtype.value_or(values.layout == Layout::kBool ? DType::kBool
                               : values.type == StoredType::Of(DType::kF16)
                                   ? DType::kF16
                                   : values.type.Nearest());
}

class FieldMaker {
 public:
  absl::StatusOr<Field> Make(const Leaf& leaf, const ArrowColumn& column,
                             std::string name, NullPolicy nulls) {
    SL_ASSIGN_OR_RETURN(const DType dtype, ChooseDType(leaf, column));
    const Level& values = leaf.levels.back();
    const bool numbers = !values.is_binary() && values.layout != Layout::kNull;
    Field field = {
        .leaf = leaf,
        .spec = {.name = std::move(name),
                 .dtype = dtype,
                 .range = column.range,
                 .rate = column.rate},
        .extents = {},
        .nulls = column.nulls.value_or(nulls),
        .pad = column.pad,
        .path = column.path,
        .converted = numbers && (!leaf.foreign_type.empty() ||
                                 values.type != StoredType::Of(dtype))};
    SL_RETURN_IF_ERROR(AddAxes(field, column.shape));
    if (column.path && (dtype != DType::kString || field.spec.rank() > 0)) {
      return Invalid("a `path` needs one string in each row, but it is ",
                     field.spec);
    }
    if (column.rate < 0) return Invalid("the `rate` cannot be negative");
    if (!column.range) return field;
    const auto [begin, end] = *column.range;
    if (!IsInteger(dtype) || begin >= end) {
      return Invalid("a `range` needs integers, and is not empty");
    }
    if ((field.pad || field.nulls == NullPolicy::kFill) &&
        (begin > 0 || end <= 0)) {
      return Invalid("it is filled with 0, which is outside its `range`");
    }
    return field;
  }

 private:
  absl::Status AddAxes(Field& field, const std::optional<Shape>& declared) {
    std::vector<const Level*> levels;
    for (const Level& level : field.leaf.levels) {
      if (level.is_list() ||
          (level.is_binary() && field.spec.dtype == DType::kU8)) {
        levels.push_back(&level);
      }
    }
    if (std::ssize(levels) >= kMaxRank) {
      return Invalid("it has ", levels.size(),
                     " axes, but a record has at most ", kMaxRank - 1);
    }
    if (declared && declared->rank() != std::ssize(levels)) {
      return Invalid("it has ", CountOf(std::ssize(levels), "axis", "axes"),
                     ", but the `shape` ", *declared,
                     "; to change their number, "
                     "Map it with Reshape");
    }
    for (const Level* level : levels) {
      const int axis = field.extents.rank();
      const bool fixed = level->layout == Layout::kFixedList ||
                         level->layout == Layout::kFixedBinary;
      const int64_t wanted = declared ? (*declared)[axis] : kAny;
      if (wanted < kAny || (fixed && wanted != kAny && wanted != level->size)) {
        return Invalid("its axis ", axis, " cannot have the extent ", wanted,
                       " of the `shape`");
      }
      const int64_t extent = fixed ? level->size : wanted;
      field.extents.push_back(extent);
      field.spec.axes.push_back(extent == kAny ? VariableOf(*level, axis)
                                               : Axis(extent));
    }
    return absl::OkStatus();
  }

  // The members of a list of structs have its length.
  const Axis& VariableOf(const Level& level, int axis) {
    const std::string name = level.is_binary() ? "bytes"
                             : axis == 0       ? "length"
                                               : Cat("axis", axis);
    return variables_.try_emplace(level.id, Axis::Variable(name)).first->second;
  }

  std::map<int64_t, Axis> variables_;
};

absl::StatusOr<Field> DeclareKey(const std::vector<Leaf>& leaves,
                                 const std::string& name,
                                 const std::vector<Field>& fields) {
  SL_ASSIGN_OR_RETURN(const auto found, FindLeaves(leaves, name));
  const Leaf& leaf = *found.front();
  const Level& values = leaf.levels.back();
  const bool is_integer =
      values.layout == Layout::kNumber && values.type.kind != 'f';
  if (leaf.name != name || !(is_integer || values.is_binary()) ||
      std::ranges::any_of(leaf.levels, &Level::is_list)) {
    return Invalid(Quote(name), " must have one string or integer in each row");
  }
  const ArrowColumn column = {
      .dtype = !is_integer               ? DType::kString
               : values.type.kind == 'u' ? DType::kU64
                                         : DType::kI64,
      .path = std::ranges::any_of(fields, [&](const Field& field) {
        return field.path && field.leaf.name == name;
      })};
  return FieldMaker().Make(leaf, column, name, NullPolicy::kError);
}

}  // namespace

absl::StatusOr<Declaration> Declare(const std::vector<Leaf>& leaves,
                                    const FromArrowOptions& options) {
  if (leaves.empty()) return Invalid("the table has no columns");
  Declaration declared;
  FieldMaker maker;
  std::set<std::string> names;
  const auto add = [&](const Leaf& leaf, const ArrowColumn& column) {
    std::string name = leaf.name;
    if (!column.field.empty())
      name.replace(0, column.name.size(), column.field);
    if (name.empty() || !names.insert(name).second) {
      return Invalid(name.empty() ? "a column has no name"
                                  : "two fields are named " + Quote(name),
                     "; choose `columns`, and give it another `field`");
    }
    absl::StatusOr<Field> field = maker.Make(leaf, column, name, options.nulls);
    SL_RETURN_IF_ERROR(
        WithContext("column " + Quote(leaf.name), field.status()));
    declared.fields.push_back(*std::move(field));
    return absl::OkStatus();
  };
  if (options.columns.empty()) {
    for (const Leaf& leaf : leaves) SL_RETURN_IF_ERROR(add(leaf, {}));
  }
  for (const ArrowColumn& column : options.columns) {
    SL_ASSIGN_OR_RETURN(const auto found, FindLeaves(leaves, column.name));
    for (const Leaf* leaf : found) SL_RETURN_IF_ERROR(add(*leaf, column));
  }
  if (options.key.empty()) return declared;
  absl::StatusOr<Field> key = DeclareKey(leaves, options.key, declared.fields);
  SL_RETURN_IF_ERROR(WithContext("the `key`", key.status()));
  declared.key = *std::move(key);
  return declared;
}

}  // namespace shapeline::internal::arrow
