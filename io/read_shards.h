#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "shapeline/pipeline/dataset.h"

namespace shapeline {

struct ShardField {
  // The string field that holds the member's path.
  std::string name;
  // In any letter case. The first that a sample has is taken. "txt" also takes
  // a "txt.gz" member, which is unpacked when it is read.
  std::vector<std::string> extensions;
};

// Where a member's extension begins, in its name after the last slash.
enum class ExtensionAt : uint8_t {
  kFirstDot,  // As in WebDataset: "0.seg.png" is the "seg.png" of sample "0".
  kLastDot,   // As in WeNet: "take 2.0.wav" is the "wav" of "take 2.0".
};

struct ReadShardsOptions {
  std::vector<ShardField> fields;
  ExtensionAt extension_at = ExtensionAt::kFirstDot;
  // Makes a record's key from the default one.
  KeyFunction key = {};
};

// One record for each sample of the tar or zip archives that `pattern` matches,
// as ListFiles would. A sample is the members of one archive whose names differ
// only in their extension, wherever they lie in it. Records come shard by
// shard, in the order of their first members.
//
// A key is the shard's key in ListFiles, a slash, and the members' name without
// the extension. A sample that lacks a field is a bad record. Links, hidden
// files, names without a dot and `__name__` entries are left out and counted.
Dataset ReadShards(const std::string& pattern, const ReadShardsOptions& options,
                   Where where = Where::current());

}  // namespace shapeline
