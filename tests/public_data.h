// Other people's files, which are not ours to publish. docs/testing.md says
// where they come from.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

// Declares `variable` as the path of a folder below $SHAPELINE_TEST_DATA, or
// leaves the test: skipped without that data, and failed if the variable is
// set but names no folder.
// NOLINTBEGIN(bugprone-macro-parentheses): `variable` is a declaration's name.
#define SL_PUBLIC_DATA_OR_SKIP(variable, folder)                             \
  const char* const sl_root = std::getenv("SHAPELINE_TEST_DATA");            \
  if (sl_root == nullptr) {                                                  \
    GTEST_SKIP() << "Set SHAPELINE_TEST_DATA to a folder that holds "        \
                 << (folder) << "; see docs/testing.md";                     \
  }                                                                          \
  ASSERT_TRUE(std::filesystem::is_directory(sl_root))                        \
      << "SHAPELINE_TEST_DATA is \"" << sl_root << "\", which is no folder"; \
  const auto variable = std::filesystem::path(sl_root) / (folder);           \
  if (!std::filesystem::is_directory(variable))                              \
  GTEST_SKIP() << "SHAPELINE_TEST_DATA has no folder " << (folder)           \
               << "; see docs/testing.md"
// NOLINTEND(bugprone-macro-parentheses)
