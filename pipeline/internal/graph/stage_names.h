// StageIdentity::name for the stages that have options. These texts seed every
// order and draw, so they are part of the loader state's format: never reword
// one. A new option goes into StageIdentity::options.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shapeline/pipeline/dtype.h"
#include "shapeline/pipeline/internal/graph/padding_spec.h"
#include "shapeline/pipeline/op.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal::stage_name {

// "Kind(argument)".
std::string Of(std::string_view kind, std::string_view argument);
std::string Of(std::string_view kind, int64_t count);
std::string OfFields(std::string_view kind, const Fields& fields);

std::string Range(std::string_view field, int64_t count);
std::string FromVector(std::string_view field, DType dtype,
                       const Shape& extents);

// `kind` is "Map", "MapBatch" or "Filter". It may throw what the op does.
std::string Op(std::string_view kind, const shapeline::Op& op,
               const Fields& fields, const Fields& into);

std::string Rename(std::string_view from, std::string_view to);
std::string DeclareEqual(const EqualAxes& axes);
std::string FilterExtents(const Fields& fields);
std::string Split(const SplitOptions& options, bool held_out);
std::string Shuffle(const ShuffleOptions& options);
std::string StreamShuffle(int64_t window);
std::string Mix(const MixOptions& options);
std::string Batch(int64_t size, Remainder remainder);
std::string BucketByLength(const BucketOptions& options);
std::string Lanes(const LanesOptions& options);
std::string Pack(std::string_view kind, const PackOptions& options);
std::string BatchByGroup(const GroupOptions& options);
std::string BalanceClasses(const BalanceOptions& options);

// StageIdentity::options. Each is empty for the defaults.
std::string ExactOptions(const Padding& padding);
std::string ExactOptions(const BucketOptions& options);
std::string ExactOptions(const PackOptions& options);
std::string Exactly(double number);

}  // namespace shapeline::internal::stage_name
