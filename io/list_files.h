#pragma once

#include <string>
#include <vector>

#include "shapeline/pipeline/dataset.h"

namespace shapeline {

struct ListFilesOptions {
  // The string field that holds each file's path.
  std::string field = "path";
  // If given, only files with one of these file extensions, as {"wav", "flac"}.
  std::vector<std::string> endings = {};
  // Makes a record's key from the default one.
  KeyFunction key = {};
};

// One record for each file that matches `pattern`: a file, a folder (all files
// below it), or a glob with *, ?, [...] and, for any depth of folders, **.
// Leading parts that name a folder or file which exists are taken literally, so
// its name needs no escaping. Extensions match in any letter case. A pattern
// may be a URL, go on below an archive, as "train.tar/**/*.flac", or have
// braces, as "part-{000..127}".
//
// A key is the path below those leading folders, without its extension. Records
// come in the byte order of these, whatever the file system or locale. Hidden
// files and folders are left out and counted, and so are pipes, sockets and
// devices. Symbolic links are followed, but not round a loop. A folder that
// cannot be listed is an error, as is a broken link that may have led to one,
// and no match at all.
Dataset ListFiles(const std::string& pattern,
                  const ListFilesOptions& options = {},
                  Where where = Where::current());

struct FromFilesOptions {
  // As in ListFilesOptions.
  std::string field = "path";
  KeyFunction key = {};
};

// What ListFiles(folder) would give if it found just these paths below
// `folder`: the same records, order, keys and loader states. It lists nothing,
// so one listing can serve many datasets and Opens.
Dataset FromFiles(const std::string& folder,
                  const std::vector<std::string>& paths,
                  const FromFilesOptions& options = {},
                  Where where = Where::current());

}  // namespace shapeline
