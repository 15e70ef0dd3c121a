#include "shapeline/testing/files.h"

#include <sndfile.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numbers>
#include <stdexcept>

namespace shapeline::testing {

namespace fs = std::filesystem;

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
