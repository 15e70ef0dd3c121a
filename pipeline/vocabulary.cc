#include "shapeline/pipeline/vocabulary.h"

#include <unordered_map>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline {
namespace {

constexpr char kUnknownToken[] = "<unknown>";

}  // namespace

struct Vocabulary::Table {
  VocabularyOptions options;
  std::optional<int32_t> pad;
  std::optional<int32_t> blank;
  std::optional<int32_t> unknown;
  std::vector<std::string> tokens;
  std::unordered_map<std::string_view, int32_t> ids;  // Borrows from `tokens`.

  int32_t Add(std::string token) {
    tokens.push_back(std::move(token));
    return static_cast<int32_t>(tokens.size()) - 1;
  }
};

Vocabulary::Vocabulary(std::shared_ptr<const Table> table)
    : table_(std::move(table)) {}

absl::StatusOr<Vocabulary> Vocabulary::Create(
    std::vector<std::string> tokens, const VocabularyOptions& options) {
  auto table = std::make_shared<Table>();
  table->options = options;
  if (options.pad) table->pad = table->Add("<pad>");
  if (options.blank) table->blank = table->Add("<blank>");
  if (options.unknown) table->unknown = table->Add(kUnknownToken);
  // The map's keys must not move.
  table->tokens.reserve(table->tokens.size() + tokens.size());
  for (std::string& token : tokens) {
    const int32_t id = table->Add(std::move(token));
    if (!table->ids.emplace(table->tokens[id], id).second) {
      return internal::Invalid("the vocabulary has the token ",
                               internal::Quote(table->tokens[id]), " twice");
    }
  }
  return Vocabulary(std::move(table));
}

const VocabularyOptions& Vocabulary::options() const { return table_->options; }

const std::vector<std::string>& Vocabulary::tokens() const {
  return table_->tokens;
}

std::optional<int32_t> Vocabulary::pad() const { return table_->pad; }
std::optional<int32_t> Vocabulary::blank() const { return table_->blank; }
std::optional<int32_t> Vocabulary::unknown() const { return table_->unknown; }

std::optional<int32_t> Vocabulary::Find(std::string_view token) const {
  const auto found = table_->ids.find(token);
  if (found == table_->ids.end()) return std::nullopt;
  return found->second;
}

std::string Vocabulary::Decode(absl::Span<const int32_t> ids) const {
  std::string text;
  for (const int32_t id : ids) {
    if (id == pad() || id == blank()) continue;
    if (!text.empty() && options().unit != TokenUnit::kCharacter) text += ' ';
    text += id >= 0 && id < size() ? tokens()[id] : kUnknownToken;
  }
  return text;
}

bool Vocabulary::operator==(const Vocabulary& other) const {
  return table_ == other.table_ ||
         (options() == other.options() && tokens() == other.tokens());
}

}  // namespace shapeline
