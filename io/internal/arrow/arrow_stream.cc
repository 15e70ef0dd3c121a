#include "shapeline/io/internal/arrow/arrow_stream.h"

#include <cerrno>
#include <system_error>

#include "shapeline/base/errors.h"

namespace shapeline::internal::arrow {

void Table::Add(Owned<ArrowArray> chunk) {
  const int64_t rows = chunk.get()->length;
  if (rows == 0) return;
  chunks_.push_back(std::move(chunk));
  rows_.Add(rows);
}

absl::Status Table::Check(const Leaf& leaf) const {
  for (int64_t i = 0; i < std::ssize(chunks_); ++i) {
    const absl::Status fits = CheckChunk(leaf, *chunks_[i].get());
    if (!fits.ok()) {
      return WithContext(Cat("the chunk from row ", rows_.start(i)), fits);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Leaf>> SharedStream::ReadSchema() {
  ArrowSchema given = {};
  // After an error it holds nothing that may be released.
  SL_RETURN_IF_ERROR(ErrorOf(stream_.get()->get_schema(stream_.get(), &given)));
  const Owned<ArrowSchema> schema(given);
  return ListLeaves(*schema.get());
}

absl::StatusOr<std::shared_ptr<const Table>> SharedStream::ReadAll(
    absl::FunctionRef<void(int64_t)> progress) {
  const std::lock_guard lock(mutex_);
  while (stream_.get()->release != nullptr) {
    ArrowArray chunk = {};
    bool more = false;
    error_ = Guard([&] {
      SL_RETURN_IF_ERROR(
          ErrorOf(stream_.get()->get_next(stream_.get(), &chunk)));
      more = chunk.release != nullptr;
      if (more) table_->Add(Owned<ArrowArray>(chunk));
      return absl::OkStatus();
    });
    if (!error_.ok()) {
      error_ =
          WithContext(Cat("after ", CountOf(table_->rows(), "row")), error_);
      table_.reset();
    }
    if (more && error_.ok()) {
      progress(table_->rows());
    } else {
      stream_.Release();
    }
  }
  SL_RETURN_IF_ERROR(error_);
  return table_;
}

absl::Status SharedStream::ErrorOf(int code) {
  if (code == 0) return absl::OkStatus();
  const char* cause = stream_.get()->get_last_error(stream_.get());
  return {code == ENOMEM ? absl::StatusCode::kResourceExhausted
                         : absl::StatusCode::kDataLoss,
          Cat("the Arrow stream failed: ",
              cause != nullptr ? std::string(cause)
                               : std::generic_category().message(code))};
}

}  // namespace shapeline::internal::arrow
