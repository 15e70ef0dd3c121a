#pragma once

#include <filesystem>
#include <optional>

namespace shapeline::internal {

// The CPUs that the process may use: the smaller of its affinity and its quota.
int AvailableCpus();

// The tightest CPU quota on the process's cgroup (v1 or v2) and its parents,
// rounded up. /proc and /sys are looked for below `root`.
std::optional<int> CgroupCpuQuota(const std::filesystem::path& root = "/");

}  // namespace shapeline::internal
