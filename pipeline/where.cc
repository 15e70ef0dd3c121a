#include "shapeline/pipeline/where.h"

#include <functional>
#include <mutex>
#include <set>
#include <string>

namespace shapeline {

Where::Where(std::string_view file, uint_least32_t line, uint_least32_t column)
    : line_(line), column_(column) {
  static std::mutex mutex;
  static auto* const names = new std::set<std::string, std::less<>>();
  const std::lock_guard lock(mutex);
  file_ = names->emplace(file).first->c_str();
}

}  // namespace shapeline
