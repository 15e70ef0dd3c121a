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
  uint64_t Fingerprint() const;

  int64_t size() const { return stems_.size(); }
  // What a sample's members are named, without the extension.
  std::string_view stem(int64_t sample) const { return stems_[sample]; }
  // Whether it has exactly one member for each field.
  bool complete(int64_t sample) const;
  // With its dot, as it is spelled in the archive. The sample is complete.
  std::string_view extension(int64_t sample, int field) const;
  // The members that belong to no sample.
  int64_t left_out() const { return left_out_.words()[0]; }

  // Why a sample is not complete.
  absl::Status Explain(int64_t sample, const MemberTable& members,
                       const ReadShardsOptions& options) const;

 private:
  // An index into `extensions_`, for each field.
  std::string_view choices(int64_t sample) const;

  StringTable stems_;
  StringTable extensions_;
  Blob choices_;
  Blob left_out_;
};

}  // namespace shapeline::internal
