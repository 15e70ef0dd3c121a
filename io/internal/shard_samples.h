// Grouping an archive's members into samples.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/io/read_shards.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/internal/archive/member_table.h"

namespace shapeline::internal {

// One shard's samples, held as parts of an index's section.
class ShardSamples {
 public:
  static constexpr size_t kParts = 6;

  // The options' extensions are in lower case, without a leading dot.
  static absl::StatusOr<ShardSamples> Of(const MemberTable& members,
                                         const ReadShardsOptions& options);
  explicit ShardSamples(absl::Span<const Blob> parts);

  std::vector<Blob> parts() const;
  uint64_t Fingerprint() const { return numbers_.words()[kFingerprint]; }

  int64_t size() const { return name_ends_.size(); }
  // A sample's members are named with these two, and then an extension.
  std::string_view common_prefix() const {
    return names_.bytes.substr(0, numbers_.words()[kPrefixSize]);
  }
  std::string_view rest_of_name(int64_t sample) const;
  // Whether it has exactly one member for each field.
  bool complete(int64_t sample) const;
  // With its dot, as it is spelled in the archive. Empty unless there is just
  // one.
  std::string_view extension(int64_t sample, int field) const;
  // The members that belong to no sample.
  int64_t left_out() const { return numbers_.words()[kLeftOut]; }

  // Why a sample is not complete.
  absl::Status Explain(int64_t sample, const MemberTable& members,
                       const ReadShardsOptions& options) const;

 private:
  enum Number : uint8_t { kLeftOut, kPrefixSize, kSamples, kFingerprint };

  // An index into `extensions_`, for each field.
  std::string_view choices(int64_t sample) const;

  Blob numbers_;
  Blob names_;  // The common prefix, and then the rest of each.
  WordTable name_ends_;
  StringTable extensions_;
  Blob choices_;
  size_t fields_;
};

}  // namespace shapeline::internal
