#include "shapeline/train/internal/persist/safetensors.h"

#include <bit>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "shapeline/base/atomic_file.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

static_assert(std::endian::native == std::endian::little);

using Json = nlohmann::json;
constexpr const char* kMetadata = "__metadata__";

// Every such number is exact as an f32.
template <typename Narrow>
void Widen(std::string_view stored, const MutableTensorRef& out) {
  for (size_t i = 0; i < stored.size() / sizeof(Narrow); ++i) {
    Narrow value;
    stored.copy(reinterpret_cast<char*>(&value), sizeof(value),
                i * sizeof(value));
    reinterpret_cast<float*>(out.data)[i] = static_cast<float>(value);
  }
}

// The bytes of a file from `start` to its end.
struct FileTail {
  std::istream& in;
  uint64_t start;
  uint64_t size;

  // Whether they were all there.
  bool Read(uint64_t offset, uint64_t bytes, void* to) const {
    in.seekg(static_cast<std::streamoff>(start + offset));
    return !in.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))
                .fail();
  }
};

absl::StatusOr<Tensor> ParseTensor(const Json& entry, const FileTail& data) {
  const Json& dtype = entry.at("dtype");
  if (dtype != "F32" && dtype != "F16" && dtype != "BF16") {
    return BadData("expected F32, F16 or BF16, but found ", dtype.dump());
  }
  Shape shape;
  uint64_t bytes = dtype == "F32" ? sizeof(float) : sizeof(Float16);
  for (const Json& item : entry.at("shape")) {
    const auto extent = item.get<int64_t>();
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      return BadData("its shape is impossible");
    }
    shape.push_back(extent);
  }
  const auto begin = entry.at("data_offsets").at(0).get<uint64_t>();
  const auto end = entry.at("data_offsets").at(1).get<uint64_t>();
  if (begin > end || end > data.size || end - begin != bytes) {
    return BadData("its values are truncated");
  }
  Tensor tensor(DType::kF32, shape);
  std::string narrow(dtype == "F32" ? 0 : bytes, '\0');
  void* const to =
      narrow.empty() ? static_cast<void*>(tensor.ref().data) : narrow.data();
  if (!data.Read(begin, bytes, to)) return BadData("its values are truncated");
  (dtype == "F16" ? Widen<Float16> : Widen<BFloat16>)(narrow, tensor.ref());
  return tensor;
}

// Throws if the header is not the JSON that it should be.
absl::StatusOr<Safetensors> Parse(
    const FileTail& whole,
    const std::function<bool(const std::string&)>& wanted) {
  constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
  uint64_t header_size = 0;
  if (!whole.Read(0, sizeof header_size, &header_size) || header_size == 0 ||
      header_size > whole.size - sizeof header_size) {
    return BadData("its header is truncated");
  }
  if (header_size > kMaxHeaderBytes) return BadData("its header is too large");
  std::string text(header_size, '\0');
  if (!whole.Read(sizeof header_size, header_size, text.data())) {
    return BadData("its header is truncated");
  }
  const uint64_t start = sizeof header_size + header_size;
  const FileTail data = {whole.in, start, whole.size - start};
  const auto header = Json::parse(text).get<std::map<std::string, Json>>();
  Safetensors file;
  for (const auto& [name, entry] : header) {
    if (name == kMetadata) {
      if (!entry.is_null()) entry.get_to(file.metadata);
      continue;
    }
    auto tensor = !wanted || wanted(name) ? ParseTensor(entry, data) : Tensor();
    if (!tensor.ok()) return WithContext(Quote(name), tensor.status());
    file.tensors[name] = *std::move(tensor);
  }
  return file;
}

}  // namespace

absl::Status WriteSafetensors(const std::string& path,
                              const Safetensors& file) {
  Json header = {{kMetadata, file.metadata}};
  std::vector<std::string_view> pieces(2);  // For the size and the header.
  int64_t offset = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const TensorRef values = tensor.ref();
    header[name] = {
        {"dtype", "F32"},
        {"shape", std::vector(values.shape.begin(), values.shape.end())},
        {"data_offsets", {offset, offset + values.bytes()}}};
    offset += values.bytes();
    pieces.emplace_back(reinterpret_cast<const char*>(values.data),
                        values.bytes());
  }
  std::string text =
      header.dump(-1, ' ', false, Json::error_handler_t::replace);
  // Readers that map the file want the values aligned.
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t size = text.size();
  pieces[0] = {reinterpret_cast<const char*>(&size), sizeof size};
  pieces[1] = text;
  return shapeline::internal::WriteAtomically(path, pieces);
}

absl::StatusOr<Safetensors> ReadSafetensors(
    const std::string& path,
    const std::function<bool(const std::string& name)>& wanted) {
  const std::string cannot_read = Cat("cannot read ", Quote(path));
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    return absl::ErrnoToStatus(EISDIR, cannot_read);
  std::ifstream in(path, std::ios::binary | std::ios::ate);
  if (!in) return absl::ErrnoToStatus(errno, cannot_read);
  const FileTail whole = {in, 0, static_cast<uint64_t>(in.tellg())};
  absl::StatusOr<Safetensors> file =
      Guard([&] { return Parse(whole, wanted); });
  // Neither a failing disk nor a lack of memory means that the file is damaged.
  if (in.bad()) return absl::ErrnoToStatus(EIO, cannot_read);
  if (file.ok()) return file;
  if (IsTransient(file.status()))
    return WithContext(cannot_read, file.status());
  return BadData(Quote(path),
                 " is not a valid safetensors file: ", file.status().message());
}

}  // namespace shapeline::nn::internal
