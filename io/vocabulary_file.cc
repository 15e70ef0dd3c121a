#include "shapeline/io/vocabulary_file.h"

#include "shapeline/base/atomic_file.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/line_reader.h"

namespace shapeline {

absl::Status SaveVocabulary(const std::string& path,
                            const Vocabulary& vocabulary) {
  // A token may be any bytes, as when a folder's name is the label.
  return internal::WriteAtomically(
      path, {internal::EscapeNonUtf8(vocabulary.Serialize())});
}

absl::StatusOr<Vocabulary> LoadVocabulary(const std::string& path) {
  return internal::NamingFile(path, [&]() -> absl::StatusOr<Vocabulary> {
    std::string text;
    SL_RETURN_IF_ERROR(internal::ReadWholeText(path, {}, text));
    return Vocabulary::Parse(text);
  });
}

}  // namespace shapeline
