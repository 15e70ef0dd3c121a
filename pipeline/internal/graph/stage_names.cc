#include "shapeline/pipeline/internal/graph/stage_names.h"

#include <bit>

#include "shapeline/base/text.h"

namespace shapeline::internal::stage_name {
namespace {

std::string If(bool given, const auto&... pieces) {
  return given ? Cat(pieces...) : "";
}

std::string List(const Fields& fields) { return Join(fields.names(), ", "); }

}  // namespace

std::string Of(std::string_view kind, std::string_view argument) {
  return Cat(kind, '(', argument, ')');
}

std::string Of(std::string_view kind, int64_t count) {
  return Cat(kind, '(', count, ')');
}

std::string OfFields(std::string_view kind, const Fields& fields) {
  return Of(kind, List(fields));
}

std::string Range(std::string_view field, int64_t count) {
  return Of("Range", Cat(field, ": ", count));
}

std::string FromVector(std::string_view field, DType dtype,
                       const Shape& extents) {
  return Of("FromVector", Cat(field, ": ", dtype, extents));
}

std::string Op(std::string_view kind, const shapeline::Op& op,
               const Fields& fields, const Fields& into) {
  const OpTraits traits = op.traits();
  const std::string& version = traits.version;
  return Of(
      kind,
      Cat(List(fields), If(!into.names().empty(), " -> ", List(into)), ": ",
          traits.identity.empty() ? op.Describe() : traits.identity,
          If(!version.empty() && version != "1", " version ", Quote(version))));
}

std::string Rename(std::string_view from, std::string_view to) {
  return Of("Rename", Cat(from, " -> ", to));
}

std::string DeclareEqual(const EqualAxes& axes) {
  return Of("DeclareEqual", Cat(axes.field, '[', axes.axis, "] = ",
                                If(axes.multiple != 1, axes.multiple, " * "),
                                axes.other_field, '[', axes.other_axis, ']'));
}

std::string FilterExtents(const Fields& fields) {
  return Of("Filter", "extents of " + List(fields));
}

std::string Split(const SplitOptions& options, bool held_out) {
  return Of("Split",
            Cat(If(!options.name.empty(), options.name, ", "), "fraction=",
                options.fraction, If(options.group != nullptr, ", by group"),
                If(!options.field.empty(), ", by field ", options.field))) +
         (held_out ? ".held_out" : ".kept");
}

std::string Shuffle(const ShuffleOptions& options) {
  return Of("Shuffle",
            options.name +
                If(options.sources != 0, If(!options.name.empty(), ", "),
                   "sources=", options.sources) +
                If(options.window != 0, " window=", options.window,
                   " streams=", options.streams));
}

std::string StreamShuffle(int64_t window) {
  return Of("Shuffle", Cat("window=", window));
}

std::string Mix(const MixOptions& options) {
  return Of("Mix", Cat("weights=[", Join(options.weights, ", "),
                       "], size=", options.size));
}

std::string Batch(int64_t size, Remainder remainder) {
  return Of("Batch",
            Cat(size, If(remainder == Remainder::kShort, ", remainder=short"),
                If(remainder == Remainder::kDrop, ", remainder=drop")));
}

std::string BucketByLength(const BucketOptions& options) {
  return Of(
      "BucketByLength",
      Cat(options.field, If(options.budget != 0, ", budget=", options.budget),
          If(options.max_rows != 0, ", max_rows=", options.max_rows),
          If(!options.second_field.empty(), ", ", options.second_field,
             ", second_budget=", options.second_budget),
          If(options.padded_lengths != 0,
             ", padded_lengths=", options.padded_lengths),
          If(!options.boundaries.empty(), ", boundaries=[",
             Join(options.boundaries, ", "), "], batch_sizes=[",
             Join(options.batch_sizes, ", "), ']'),
          If(options.pad_to_boundary, ", pad_to_boundary"),
          If(options.trim, ", trim"),
          If(options.overlong == Overlong::kDrop, ", overlong=drop"),
          If(options.overlong == Overlong::kAlone, ", overlong=alone")));
}

std::string Lanes(const LanesOptions& options) {
  return Of("Lanes",
            Cat(If(!options.fields.names().empty(), List(options.fields), ": "),
                "rows=", options.rows, ", length=", options.length,
                If(options.keep_tails, ", keep_tails")));
}

std::string Pack(std::string_view kind, const PackOptions& options) {
  return Of(kind, Cat(List(options.fields), ": length=", options.length,
                      ", rows=", options.rows));
}

std::string BatchByGroup(const GroupOptions& options) {
  return Of("BatchByGroup", Cat(options.field, ": ", options.groups, " x ",
                                options.rows_per_group));
}

std::string BalanceClasses(const BalanceOptions& options) {
  return Of("BalanceClasses", Cat(options.field, ": size=", options.size));
}

std::string ExactOptions(const Padding& padding) {
  std::string text = If(padding.left, " left") +
                     If(padding.multiple != 1, " multiple ", padding.multiple);
  for (const auto& [field, value] : padding.values) {
    text += Cat(" pad ", Quote(field), Exactly(value));
  }
  for (const auto& [field, mask] : padding.masks) {
    text += Cat(" mask ", Quote(field), Quote(mask));
  }
  return text;
}

std::string ExactOptions(const BucketOptions& options) {
  return Cat(
      ExactOptions(Padding::Of(options)), If(options.both_axes, " both axes"),
      If(options.quadratic_length != 0, " quadratic ",
         options.quadratic_length),
      If(options.balanced_ranks != 0, " balanced ", options.balanced_ranks),
      If(options.constant_steps, " constant steps"));
}

std::string ExactOptions(const PackOptions& options) {
  return Cat(ExactOptions(Padding{.values = options.pad_values}),
             If(options.max_segments != 0, " segments ", options.max_segments),
             If(options.overlong != Overlong::kError, " overlong ",
                static_cast<int>(options.overlong)),
             If(options.constant_steps, " constant steps"));
}

std::string Exactly(double number) {
  return std::to_string(std::bit_cast<uint64_t>(number));
}

}  // namespace shapeline::internal::stage_name
