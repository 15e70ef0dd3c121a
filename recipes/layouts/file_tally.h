// Accounting for every file of a listing.
#pragma once

#include <map>
#include <string>

#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

class FileTally {
 public:
  // `role` reads after the files, as in "for testing".
  void Use(const Listing& listing, const Reading& reading,
           const std::string& role);

  // `reason` reads after the files too. The first that is given stands.
  void LeaveOut(const Listing& listing, const std::string& name,
                const std::string& reason);

  // Lists as left out all other files of the listing.
  void LeaveOutTheRest(const Listing& listing);

  void WriteTo(Understanding& understanding) const;

 private:
  // By path, what is said of the file.
  std::multimap<std::string, std::string> used_;
  std::map<std::string, std::string> left_out_;
  std::vector<Understanding::Files> unlisted_;
  Strings warnings_;
};

}  // namespace shapeline::recipes
