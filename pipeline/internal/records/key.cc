#include "shapeline/pipeline/internal/records/key.h"

#include <array>
#include <charconv>

#include "shapeline/base/hash.h"

namespace shapeline::internal {

std::string Key::Name() const {
  return index < 0 ? std::string(prefix).append(name) : std::to_string(index);
}

std::string Key::ToString() const {
  std::string text = Name();
  for (int64_t position : positions) text += '#' + std::to_string(position);
  return text;
}

uint64_t Key::Hash(int depth) const {
  std::array<char, 20> digits;
  std::string_view text = name;
  if (index >= 0) {
    text = {digits.data(),
            std::to_chars(digits.begin(), digits.end(), index).ptr};
  }
  uint64_t hash = prefix.empty() ? HashBytes(text) : HashBytes(Name());
  for (int i = 0; i < depth; ++i) hash = HashOf(hash, positions[i]);
  return hash;
}

}  // namespace shapeline::internal
