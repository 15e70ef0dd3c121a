// Megatron's .bin and .idx files. The frozen graphs use them too, so the bytes
// must not change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shapeline/testing/files.h"

namespace shapeline::testing {

struct MegatronIndex {
  // Of sequences that lie end to end, each a document of its own.
  static MegatronIndex Of(const std::vector<int32_t>& lengths, uint8_t type,
                          int64_t token_bytes) {
    MegatronIndex index = {.type = type, .lengths = lengths, .documents = {0}};
    int64_t offset = 0;
    for (const int32_t length : lengths) {
      index.offsets.push_back(offset);
      index.documents.push_back(std::ssize(index.offsets));
      offset += length * token_bytes;
    }
    return index;
  }

  std::string Bytes() const {
    return std::string("MMIDIDX\0\0", 9) + BytesOf<uint64_t>({version}) +
           BytesOf<uint8_t>({type}) +
           BytesOf<uint64_t>({lengths.size(), documents.size()}) +
           Section(lengths) + Section(offsets) + Section(documents);
  }

  uint64_t version = 1;
  uint8_t type = 8;
  std::vector<int32_t> lengths = {};
  std::vector<int64_t> offsets = {};
  std::vector<int64_t> documents = {};

 private:
  template <typename T>
  static std::string Section(const std::vector<T>& values) {
    return values.empty() ? "" : BytesOf(values);
  }
};

// Writes `name`.bin and `name`.idx, and returns their prefix. `type` is T's
// code. Without `documents`, each sequence is one.
template <typename T>
std::string WriteTokens(const TempFolder& folder, const std::string& name,
                        uint8_t type,
                        const std::vector<std::vector<T>>& sequences,
                        const std::vector<int64_t>& documents = {}) {
  std::vector<int32_t> lengths;
  std::string bin;
  for (const std::vector<T>& tokens : sequences) {
    lengths.push_back(static_cast<int32_t>(tokens.size()));
    if (!tokens.empty()) bin += BytesOf(tokens);
  }
  MegatronIndex index = MegatronIndex::Of(lengths, type, sizeof(T));
  if (!documents.empty()) index.documents = documents;
  folder.Write(name + ".bin", bin);
  folder.Write(name + ".idx", index.Bytes());
  return folder / name;
}

}  // namespace shapeline::testing
