#include "shapeline/cli/load_file.h"

#include <new>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "shapeline/pipeline/sources.h"

namespace shapeline::cli {
namespace {

// Runs a kernel without a loader, whose messages would name stages that the
// user never wrote.
class FileCall final : public KernelCall {
 public:
  FileCall(const std::string& path, DType dtype) : path_(path), dtype_(dtype) {}

  TensorRef input(int) const override {
    return {DType::kString, reinterpret_cast<const std::byte*>(&path_)};
  }
  MutableTensorRef output(int) override {
    result_.Reset(dtype_, extents_);
    written_ = true;
    return result_.ref();
  }
  void SetExtents(int, const Shape& extents) override { extents_ = extents; }
  Random& random() override { return random_; }

  absl::StatusOr<Tensor> Run(Kernel& kernel) {
    try {
      Counts uncounted;
      absl::Status status = kernel.Measure(*this, uncounted);
      if (status.ok() && !written_) status = kernel.Run(*this);
      if (!status.ok()) return status;
      return std::move(result_);
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError(
          "there is no memory to decode it whole");
    }
  }

 private:
  const std::string& path_;
  DType dtype_;
  Shape extents_;
  Tensor result_;
  bool written_ = false;
  Random random_{0};
};

}  // namespace

absl::StatusOr<Tensor> LoadFile(const OpPtr& decoder, const std::string& path) {
  const std::vector<FieldSpec> inputs = {{.dtype = DType::kString}};
  const auto outputs = decoder->OutputSpecs(inputs);
  if (!outputs.ok()) return outputs.status();
  absl::StatusOr<Tensor> values =
      FileCall(path, outputs->front().dtype).Run(*decoder->MakeKernel(inputs));
  if (values.ok()) return values;
  return absl::Status(values.status().code(),
                      absl::StrCat("\"", absl::Utf8SafeCEscape(path),
                                   "\": ", values.status().message()));
}

absl::StatusOr<Tensor> LoadCrop(const OpPtr& decoder, const std::string& path,
                                const CropOptions& crop) {
  absl::StatusOr<Loader> loader = FromVector(std::vector{path})
                                      .Map("value", decoder)
                                      .Map("value", CenterCrop(crop))
                                      .Open({.threads = 1, .index_cache = ""});
  const absl::StatusOr<Batch> batch =
      loader.ok() ? loader->NextEpoch().First() : loader.status();
  if (batch.ok()) return Tensor(*batch->tensor("value"));
  // This error names no stage.
  absl::Status error = LoadFile(decoder, path).status();
  error.Update(batch.status());
  return error;
}

}  // namespace shapeline::cli
