#include "shapeline/pipeline/vocabulary.h"

#include <unordered_map>
#include <utility>

#include "shapeline/pipeline/internal/errors.h"

namespace shapeline {

struct Vocabulary::Table {
  std::vector<std::string> tokens;
  std::unordered_map<std::string_view, int32_t> ids;  // Borrows from `tokens`.
};

Vocabulary::Vocabulary(std::shared_ptr<const Table> table)
    : table_(std::move(table)) {}

absl::StatusOr<Vocabulary> Vocabulary::Create(std::vector<std::string> tokens) {
  auto table = std::make_shared<Table>();
  table->tokens = std::move(tokens);
  for (const std::string& token : table->tokens) {
    const auto id = static_cast<int32_t>(table->ids.size());
    if (!table->ids.emplace(token, id).second) {
      return internal::Invalid("the vocabulary has the token ",
                               internal::Quote(token), " twice");
    }
  }
  return Vocabulary(std::move(table));
}

const std::vector<std::string>& Vocabulary::tokens() const {
  return table_->tokens;
}

std::optional<int32_t> Vocabulary::Find(std::string_view token) const {
  const auto found = table_->ids.find(token);
  if (found == table_->ids.end()) return std::nullopt;
  return found->second;
}

bool Vocabulary::operator==(const Vocabulary& other) const {
  return table_ == other.table_ || tokens() == other.tokens();
}

}  // namespace shapeline
