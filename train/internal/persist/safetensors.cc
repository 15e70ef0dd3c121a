#include "shapeline/train/internal/persist/safetensors.h"

#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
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

absl::StatusOr<Tensor> ParseTensor(const Json& entry, std::string_view data) {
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
  if (begin > end || end > data.size() || end - begin != bytes) {
    return BadData("its values are cut short");
  }
  Tensor tensor(DType::kF32, shape);
  if (dtype == "F32") {
    data.copy(reinterpret_cast<char*>(tensor.ref().data), bytes, begin);
  } else {
    (dtype == "F16" ? Widen<Float16>
                    : Widen<BFloat16>)(data.substr(begin, bytes), tensor.ref());
  }
  return tensor;
}

// Throws if the header is not the JSON that it should be.
absl::StatusOr<Safetensors> Parse(std::string_view bytes) {
  uint64_t header_size = 0;
  bytes.remove_prefix(
      bytes.copy(reinterpret_cast<char*>(&header_size), sizeof header_size));
  if (header_size == 0 || header_size > bytes.size()) {
    return BadData("its header is cut short");
  }
  const auto header = Json::parse(bytes.substr(0, header_size))
                          .get<std::map<std::string, Json>>();
  Safetensors file;
  for (const auto& [name, entry] : header) {
    if (name == kMetadata) {
      if (!entry.is_null()) entry.get_to(file.metadata);
      continue;
    }
    auto tensor = ParseTensor(entry, bytes.substr(header_size));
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

absl::StatusOr<Safetensors> ReadSafetensors(const std::string& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) return absl::ErrnoToStatus(errno, Cat("cannot read ", Quote(path)));
  std::ostringstream bytes;
  bytes << in.rdbuf();
  absl::StatusOr<Safetensors> file = Guard([&] { return Parse(bytes.view()); });
  if (file.ok()) return file;
  return BadData(Quote(path),
                 " is not a valid safetensors file: ", file.status().message());
}

}  // namespace shapeline::nn::internal
