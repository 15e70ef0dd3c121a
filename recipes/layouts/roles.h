// Sorting files into the fields of a record, and matching them by name.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// The files that fill one field.
struct Role {
  std::string field;
  // In byte order.
  Strings paths = {};
  // Which of a path's folders gives the field, or -1 if none does.
  int depth = -1;
};

// The files in the topmost folders that are named by one of the words, which
// are in lower case; or else the files that have one in their own name.
Role FindRole(const CorpusPart& part, const std::string& field,
              const Strings& words);

// The key without these words in its last part: "a/1_HR" gives "a/1".
std::string WithoutTokens(const std::string& key, const Strings& words);

struct Pairs {
  // A file without a partner is one of its bad records.
  Reading reading;
  // For each name that all roles have, its files.
  std::vector<Strings> paths;
};

// Matches files by their path below their role's folder, without its extension
// and in any Unicode form. Where those differ, it compares what `name_of` gives
// for them.
Pairs PairUp(const CorpusPart& part, const std::vector<Role>& roles,
             const std::function<std::string(const std::string&)>& name_of);

}  // namespace shapeline::recipes
