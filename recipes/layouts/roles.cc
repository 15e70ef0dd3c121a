#include "shapeline/recipes/layouts/roles.h"

#include <algorithm>
#include <memory>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "shapeline/io/list_files.h"

namespace shapeline::recipes {
namespace {

using NameFunction = std::function<std::string(const std::string&)>;
using NameMap = std::map<std::string, std::string>;

// A role's files as a source: paths below a folder, and a key for each.
struct RoleKeys {
  std::string folder;
  Strings keys;
};

std::string CommonFolderOf(const Strings& paths) {
  std::string common = paths.empty() ? "" : FolderOf(paths.front());
  for (const std::string& path : paths) common = CommonFolder(common, path);
  return common;
}

RoleKeys KeysBelow(const Role& role, const std::string& folder) {
  RoleKeys below = {folder, {}};
  for (const std::string& path : role.paths) {
    below.keys.push_back(WithoutExtension(path.substr(folder.size())));
  }
  return below;
}

std::vector<RoleKeys> KeysByRoleFolder(const std::vector<Role>& roles) {
  const bool one_folder_each = std::ranges::all_of(roles, [](const Role& role) {
    return role.depth >= 0 &&
           std::ranges::count(CommonFolderOf(role.paths), '/') > role.depth;
  });
  std::vector<RoleKeys> all;
  for (const Role& role : roles) {
    RoleKeys& own = all.emplace_back(KeysBelow(
        role,
        one_folder_each ? LeadingFolders(role.paths[0], role.depth + 1) : ""));
    if (one_folder_each || role.depth < 0) continue;
    for (std::string& key : own.keys) key = WithoutPart(key, role.depth);
  }
  return all;
}

// For each name that all roles have, the first file of each.
std::vector<Strings> MatchKeys(const std::vector<Role>& roles,
                               const std::vector<RoleKeys>& keys,
                               const NameFunction& name_of) {
  std::map<std::string, Strings> found;
  for (size_t role = 0; role < roles.size(); ++role) {
    for (size_t i = 0; i < keys[role].keys.size(); ++i) {
      Strings& files = found[name_of(keys[role].keys[i])];
      if (files.size() == role) files.push_back(roles[role].paths[i]);
    }
  }
  std::vector<Strings> matched;
  for (auto& [name, files] : found) {
    if (files.size() == roles.size()) matched.push_back(std::move(files));
  }
  return matched;
}

// It keeps just a table, as a dataset outlives what `function` refers to.
KeyFunction Tabulated(NameMap table) {
  if (table.empty()) return nullptr;
  return [table = std::make_shared<NameMap>(std::move(table))](
             std::string_view key) {
    const auto found = table->find(std::string(key));
    return found == table->end() ? std::string(key) : found->second;
  };
}

Dataset SourceOf(const std::string& root, const Role& role,
                 const RoleKeys& keys) {
  Strings paths;
  NameMap other_keys;
  for (size_t i = 0; i < role.paths.size(); ++i) {
    paths.push_back(role.paths[i].substr(keys.folder.size()));
    const std::string usual = WithoutExtension(paths.back());
    if (usual != keys.keys[i]) other_keys[usual] = keys.keys[i];
  }
  return FromFiles(
      root + keys.folder, paths,
      {.field = role.field, .key = Tabulated(std::move(other_keys))});
}

}  // namespace

Role FindRole(const CorpusPart& part, const std::string& field,
              const Strings& words) {
  const auto is_word = [&](const std::string& text) {
    return Contains(words, absl::AsciiStrToLower(text));
  };
  // The least wins: a folder before a name, the top first, and then the folder
  // that has just the field's name before one that only holds such a word.
  enum Match : uint8_t { kField, kWord, kWithin, kNone };
  using Rank = std::tuple<bool, int, Match>;
  const auto rank_of = [&](const std::string& path) -> Rank {
    const Strings parts = PartsOf(path);
    for (int depth = static_cast<int>(std::ranges::count(part.folder, '/'));
         depth + 1 < std::ssize(parts); ++depth) {
      const std::string& name = parts[depth];
      if (absl::AsciiStrToLower(name) == field) return {false, depth, kField};
      if (is_word(absl::StrJoin(WordsOf(name), "")))
        return {false, depth, kWord};
      // A folder that holds everything says nothing about one field.
      const std::string folder = LeadingFolders(path, depth + 1);
      if (std::ranges::any_of(WordsOf(name), is_word) &&
          !(part.files.front().path.starts_with(folder) &&
            part.files.back().path.starts_with(folder))) {
        return {false, depth, kWithin};
      }
    }
    const bool named =
        std::ranges::any_of(TokensOf(WithoutExtension(parts.back())), is_word);
    return {true, -1, named ? kWord : kNone};
  };
  std::map<Rank, Strings> ranked;
  for (const CorpusFile& file : part.files) {
    const Rank rank = rank_of(file.path);
    if (std::get<Match>(rank) != kNone) ranked[rank].push_back(file.path);
  }
  if (ranked.empty()) return {field};
  return {field, std::move(ranked.begin()->second),
          std::get<int>(ranked.begin()->first)};
}

std::string WithoutTokens(const std::string& key, const Strings& words) {
  Strings tokens = TokensOf(NameOf(key));
  std::erase_if(tokens, [&](const std::string& token) {
    return Contains(words, absl::AsciiStrToLower(token));
  });
  return FolderOf(key) + absl::StrJoin(tokens, "_");
}

Pairs PairUp(const CorpusPart& part, const std::vector<Role>& roles,
             const NameFunction& name_of) {
  const NameFunction exact = Nfc;
  const NameFunction loose = [&](const std::string& key) {
    return Nfc(name_of(key));
  };
  // Where no folder is named for its role, as in images/ and gt/.
  std::vector<RoleKeys> by_own_folder;
  by_own_folder.reserve(roles.size());
  for (const Role& role : roles) {
    by_own_folder.push_back(KeysBelow(role, CommonFolderOf(role.paths)));
  }
  const std::vector<RoleKeys> by_role_folder = KeysByRoleFolder(roles);

  // The first way that matches the most.
  Pairs pairs;
  const std::vector<RoleKeys>* keys = &by_role_folder;
  const NameFunction* name = &exact;
  for (const std::vector<RoleKeys>* some_keys :
       {&by_role_folder, &std::as_const(by_own_folder)}) {
    for (const NameFunction* some_name : {&exact, &loose}) {
      if (pairs.paths.size() == roles.front().paths.size()) break;
      std::vector<Strings> matched = MatchKeys(roles, *some_keys, *some_name);
      if (matched.size() <= pairs.paths.size()) continue;
      pairs.paths = std::move(matched);
      keys = some_keys;
      name = some_name;
    }
  }

  Reading& reading = pairs.reading;
  NameMap names;
  Strings places;
  for (size_t i = 0; i < roles.size(); ++i) {
    const Role& role = roles[i];
    reading.branches.push_back(SourceOf(part.listing.root, role, (*keys)[i]));
    reading.used.insert(reading.used.end(), role.paths.begin(),
                        role.paths.end());
    for (const std::string& key : (*keys)[i].keys) {
      if (std::string matched = (*name)(key); matched != key)
        names[key] = std::move(matched);
    }
    places.push_back(role.depth < 0
                         ? role.field
                         : role.field + " in " +
                               LeadingFolders(role.paths[0], role.depth + 1));
  }
  reading.join.key = Tabulated(std::move(names));
  reading.description = "files paired by name: " + absl::StrJoin(places, ", ");
  reading.unused = "that are part of no pair";
  return pairs;
}

}  // namespace shapeline::recipes
