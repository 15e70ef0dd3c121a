// NumPy's .npz format: a ZIP archive of .npy files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

absl::StatusOr<bool> IsZip(ByteSource& bytes);

// Without their ".npy".
absl::StatusOr<std::vector<std::string>> ListNpz(
    std::unique_ptr<ByteSource> archive);

struct NpzMember {
  // Reading it through, in order, also verifies its checksum.
  std::unique_ptr<ByteSource> bytes;
  // If so, a read costs as much as all that lies before it.
  bool compressed = false;
};

// An empty name stands for the only member.
absl::StatusOr<NpzMember> OpenNpzMember(std::unique_ptr<ByteSource> archive,
                                        const std::string& name);

}  // namespace shapeline::internal
