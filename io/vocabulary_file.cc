#include "shapeline/io/vocabulary_file.h"

#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/line_reader.h"
#include "shapeline/pipeline/internal/atomic_file.h"

namespace shapeline {

absl::Status SaveVocabulary(const std::string& path,
                            const Vocabulary& vocabulary) {
  return internal::WriteAtomically(path, {vocabulary.ToText()});
}

absl::StatusOr<Vocabulary> LoadVocabulary(const std::string& path) {
  return internal::NamingFile(path, [&]() -> absl::StatusOr<Vocabulary> {
    std::string text;
    SL_RETURN_IF_ERROR(internal::ReadWholeText(path, {}, text));
    return Vocabulary::FromText(text);
  });
}

}  // namespace shapeline
