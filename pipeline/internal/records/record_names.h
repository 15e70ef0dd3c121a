// Naming a record and its files in a message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/internal/records/column.h"
#include "shapeline/pipeline/internal/records/key.h"

namespace shapeline::internal {

// The files behind a visit, each once.
std::vector<std::string> FilesOf(absl::Span<const ColumnPtr> columns,
                                 Scratch& scratch, const Visit& visit);

// `record "a/1#3" ("corpus/a/1.wav")`.
std::string NameRecord(const Key& key, std::vector<std::string> files = {});
std::string NameRecord(const Keys& keys, absl::Span<const ColumnPtr> columns,
                       Scratch& scratch, const Visit& visit);

// Puts the stage, unless that is empty, and `record()` before an error. It
// leaves alone an error that an earlier stage has done this to.
absl::Status WithRecord(const absl::Status& error, std::string_view stage,
                        absl::FunctionRef<std::string()> record);

}  // namespace shapeline::internal
