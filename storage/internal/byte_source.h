// What parsers need beside a ByteSource.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "shapeline/storage/byte_source.h"  // IWYU pragma: export

namespace shapeline::internal {

using shapeline::ByteSource;
using shapeline::OpenFile;

// The unsigned number that up to 8 bytes spell.
uint64_t BigEndian(std::string_view bytes);
uint64_t LittleEndian(std::string_view bytes);

// Without an `owner`, the bytes must outlive it.
std::unique_ptr<ByteSource> BytesInMemory(
    std::string_view bytes, std::shared_ptr<const void> owner = nullptr);
std::unique_ptr<ByteSource> OwnedBytes(std::string bytes);

// The bytes from `begin` to `end`, which lie within `whole`.
std::unique_ptr<ByteSource> SliceBytes(std::unique_ptr<ByteSource> whole,
                                       int64_t begin, int64_t end);

}  // namespace shapeline::internal
