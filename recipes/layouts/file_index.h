// Finding the file that a manifest's cell names.
#pragma once

#include <map>
#include <string>

#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// It gives paths below the listing's root, and an empty one for no file. Names
// match in any Unicode form. The part must outlive it.
class FileIndex {
 public:
  // Of the listed files that have one of the extensions.
  FileIndex(const CorpusPart& part, const Strings& extensions);

  // The file at this very path below the root.
  std::string At(const std::string& path) const;

  // The one file whose path ends as `cell` does. The cell may lack the
  // extension and leading folders, or start with folders of another machine. A
  // file of the part wins over those of other splits, and then one below
  // `folder`.
  std::string EndingIn(const std::string& cell,
                       const std::string& folder = "") const;

  bool InPart(const std::string& path) const;

 private:
  const CorpusPart& part_;
  Strings extensions_;
  // By the name without its extension.
  std::multimap<std::string, std::string> paths_;
};

}  // namespace shapeline::recipes
