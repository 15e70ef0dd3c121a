#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "shapeline/base/errors.h"
#include "shapeline/io/internal/text/manifest_rows.h"

namespace shapeline::internal {

std::string LooseName(const std::string& name) {
  std::string loose = absl::AsciiStrToLower(name);
  if (!std::ranges::all_of(name, absl::ascii_isascii)) {
    const std::unique_ptr<uint8_t, void (*)(void*)> folded(
        utf8proc_NFKC_Casefold(reinterpret_cast<const uint8_t*>(name.c_str())),
        std::free);
    if (folded == nullptr) return name;
    loose = reinterpret_cast<const char*>(folded.get());
  }
  loose = std::string(TrimBlanks(loose));
  std::ranges::replace_if(
      loose, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return loose;
}

ColumnPlaces::ColumnPlaces(const std::vector<ManifestColumn>& columns,
                           const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 30;
  std::vector<std::string> loose(names.size());
  std::ranges::transform(names, loose.begin(), LooseName);
  for (const ManifestColumn& column : columns) {
    const bool exact = std::ranges::count(names, column.name) > 0;
    const std::vector<std::string>& among = exact ? names : loose;
    const std::string wanted = exact ? column.name : LooseName(column.name);
    const int64_t matches = std::ranges::count(among, wanted);
    places.push_back(
        matches == 0 ? -1 : std::ranges::find(among, wanted) - among.begin());
    found += matches == 0 ? 0 : 1;
    if (matches == 0 && column.default_value) continue;
    if (matches == 1 || !fault.ok()) continue;
    fault = BadData(
        "expected one column ", ShowText(column.name), ", but found ",
        matches == 0 ? "none" : Cat(matches), " among ",
        Join(absl::MakeSpan(names).subspan(0, kMostShown), ", ", ShowText),
        names.size() > kMostShown ? " and more" : "");
  }
}

}  // namespace shapeline::internal
