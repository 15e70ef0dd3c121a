#include "shapeline/pipeline/spec.h"

#include "shapeline/base/errors.h"

namespace shapeline {

using internal::Cat;
using internal::Join;
using internal::Quote;

absl::Status FieldSpec::Expect(DType wanted_dtype,
                               const Shape& wanted_extents) const {
  bool fits = dtype == wanted_dtype && rank() == wanted_extents.rank();
  for (int axis = 0; fits && axis < rank(); ++axis) {
    fits = wanted_extents[axis] == kAny ||
           (axes[axis].fixed() && axes[axis].max() == wanted_extents[axis]);
  }
  if (fits) return absl::OkStatus();
  return internal::Invalid("expected ", wanted_dtype, wanted_extents,
                           ", but found ", *this);
}

std::string FieldSpec::ToString() const { return Cat(*this); }

absl::StatusOr<int> Spec::IndexOf(std::string_view name) const {
  for (int index = 0; index < std::ssize(fields); ++index) {
    if (fields[index].name == name) return index;
  }
  return internal::Invalid(
      "there is no field ", Quote(name), "; the fields are ",
      Join(fields, ", ", [](const FieldSpec& f) { return Quote(f.name); }));
}

absl::StatusOr<FieldSpec> Spec::Find(std::string_view name) const {
  SL_ASSIGN_OR_RETURN(const int index, IndexOf(name));
  return fields[index];
}

std::string Spec::ToString() const { return Cat(*this); }

std::ostream& operator<<(std::ostream& out, const ValueRange& range) {
  return out << '[' << range.begin << ", " << range.end << ')';
}

std::ostream& operator<<(std::ostream& out, const FieldSpec& field) {
  if (!field.name.empty()) out << field.name << ": ";
  out << field.dtype << '[' << Join(field.axes, ", ") << ']';
  if (field.range) out << " in " << *field.range;
  if (field.rate > 0) out << " at " << field.rate << " Hz";
  if (field.random) out << ", random";
  if (field.pad_value) out << ", padded with " << *field.pad_value;
  return out;
}

std::ostream& operator<<(std::ostream& out, const Spec& spec) {
  return out << Join(spec.fields, "\n");
}

}  // namespace shapeline
