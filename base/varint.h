// Numbers in as few bytes as they need: seven bits in each, the lowest first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shapeline::internal {

inline void AppendVarint(uint64_t number, std::string& out) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

// Its size, and then the text.
inline void AppendSized(std::string_view text, std::string& out) {
  AppendVarint(text.size(), out);
  out += text;
}

// Once the bytes have run out it is not ok, and gives zeros and empty texts.
class VarintReader {
 public:
  explicit VarintReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  uint64_t Number() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    ok_ = false;
    return 0;
  }

  std::string_view Sized() {
    const uint64_t size = Number();
    ok_ = ok_ && size <= rest_.size();
    const std::string_view text = rest_.substr(0, ok_ ? size : 0);
    rest_.remove_prefix(text.size());
    return text;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace shapeline::internal
