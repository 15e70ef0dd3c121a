#include "shapeline/testing/files.h"

#include <png.h>
#include <sndfile.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numbers>
#include <stdexcept>

namespace shapeline::testing {

namespace fs = std::filesystem;

namespace {

void AppendTarEntry(const std::string& name, char type, std::string_view bytes,
                    std::string& tar) {
  constexpr size_t kBlock = 512;
  std::string header(kBlock, '\0');
  name.copy(header.data(), 100);
  header.replace(100, 7, "0000644");
  std::snprintf(&header[124], 12, "%011zo", bytes.size() % (size_t{1} << 33));
  header.replace(148, 8, 8, ' ');
  header[156] = type;
  header.replace(257, 7, "ustar  ");
  unsigned sum = 0;
  for (const char byte : header) sum += static_cast<uint8_t>(byte);
  std::snprintf(&header[148], 8, "%06o", sum % (1U << 18));
  tar.append(header).append(bytes).append(-bytes.size() % kBlock, '\0');
}

}  // namespace

std::string TarBytes(
    const std::vector<std::pair<std::string, std::string>>& members) {
  std::string tar;
  for (const auto& [name, bytes] : members) {
    if (name.size() > 100)
      AppendTarEntry("././@LongLink", 'L', name + '\0', tar);
    AppendTarEntry(name, '0', bytes, tar);
  }
  return tar.append(1024, '\0');
}

std::string NpyBytes(std::string_view type, const Shape& shape,
                     std::string_view values, const NpyOptions& options) {
  std::string header =
      "{'descr': '" + std::string(type) +
      "', 'fortran_order': " + (options.fortran_order ? "True" : "False") +
      ", 'shape': (";
  for (const int64_t extent : shape) header += std::to_string(extent) + ", ";
  header += "), }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) +
         '\0' + header + std::string(values);
}

TempFolder::TempFolder()
    : path_(fs::temp_directory_path() / "shapeline-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::runtime_error("cannot make " + path_);
  }
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempFolder::operator/(std::string_view name) const {
  return fs::path(path_) / name;
}

std::string TempFolder::Write(std::string_view name,
                              std::string_view bytes) const {
  const fs::path file = *this / name;
  fs::create_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush)) {
    throw std::runtime_error("cannot write " + file.string());
  }
  return file;
}

std::string TempFolder::WriteWav(std::string_view name,
                                 const std::vector<float>& samples,
                                 const WavOptions& options) const {
  std::string path = Write(name, "");
  SF_INFO info = {};
  info.samplerate = options.rate;
  info.channels = options.channels;
  info.format = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
  SNDFILE* file = sf_open(path.c_str(), SFM_WRITE, &info);
  if (file == nullptr) throw std::runtime_error("cannot write " + path);
  // With clipping on, libsndfile scales by 32768 and not by 32767.
  sf_command(file, SFC_SET_CLIPPING, nullptr, SF_TRUE);
  sf_write_float(file, samples.data(), std::ssize(samples));
  sf_close(file);
  return path;
}

std::string TempFolder::WritePng(std::string_view name, const Shape& shape,
                                 const std::vector<uint8_t>& pixels) const {
  std::string path = Write(name, "");
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.height = shape[0];
  image.width = shape[1];
  image.format = (shape[2] >= 3 ? PNG_FORMAT_FLAG_COLOR : 0) |
                 (shape[2] % 2 == 0 ? PNG_FORMAT_FLAG_ALPHA : 0);
  if (shape.rank() != 3 || shape.elements() != std::ssize(pixels) ||
      png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0,
                              nullptr) == 0) {
    throw std::runtime_error("cannot write " + path);
  }
  return path;
}

std::string TempFolder::Read(std::string_view name) const {
  std::ifstream file(*this / name, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + *this / name);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<float> Tone(double hertz, int samples, int rate) {
  std::vector<float> tone(samples);
  for (int i = 0; i < samples; ++i) {
    tone[i] = static_cast<float>(
        0.5 * std::sin(2 * std::numbers::pi * hertz * i / rate));
  }
  return tone;
}

}  // namespace shapeline::testing
