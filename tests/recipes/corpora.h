// Small corpora in the layouts that the recipes read.
#pragma once

#include <string>
#include <vector>

#include "shapeline/pipeline/random.h"
#include "shapeline/testing/files.h"

namespace shapeline::testing {

// Smooth ramps in all channels.
inline std::string WritePicture(const TempFolder& folder,
                                const std::string& name, int height, int width,
                                int channels = 3) {
  std::vector<uint8_t> pixels;
  pixels.reserve(int64_t{height} * width * channels);
  for (int i = 0; i < height * width * channels; ++i) {
    pixels.push_back(i / channels / width + i / channels % width +
                     i % channels * 20);
  }
  return folder.WritePng(name, {height, width, channels}, pixels);
}

// Features [T, 4], and as labels 0, 1, 2, 0 and so on.
inline void WriteTagged(const TempFolder& folder, const std::string& root,
                        bool one_hot) {
  for (int steps = 3; steps < 9; ++steps) {
    const std::string name = std::to_string(steps) + ".npy";
    std::vector<double> features(int64_t{4} * steps);
    std::vector<uint8_t> vectors(int64_t{3} * steps);
    std::vector<int64_t> ids;
    for (int step = 0; step < steps; ++step) {
      ids.push_back(step % 3);
      features[4 * step + step % 3] = vectors[3 * step + step % 3] = 1;
    }
    folder.WriteNpy(root + "/features/" += name, {steps, 4}, features);
    const std::string labels = root + "/labels/" += name;
    one_hot ? folder.WriteNpy(labels, {steps, 3}, vectors)
            : folder.WriteNpy(labels, {steps}, ids);
  }
}

// A long take and a short one, each clean and from two noisy microphones.
inline void WriteTakes(const TempFolder& folder, const std::string& root) {
  Random random(1);
  for (const int samples : {12000, 500}) {
    for (const std::string track : {"/clean/", "/far/", "/near/"}) {
      std::vector<float> audio = Tone(300, samples);
      const double noise = track == "/far/" ? 0.2 : track == "/near/" ? 0.1 : 0;
      for (float& sample : audio) {
        sample += static_cast<float>(noise * random.Uniform(-1, 1));
      }
      folder.WriteWav(root + track += std::to_string(samples) + ".wav", audio);
    }
  }
}

// One is smaller than any crop, and one is grey.
inline void WritePictures(const TempFolder& folder, const std::string& root) {
  WritePicture(folder, root + "/large.png", 80, 77);
  WritePicture(folder, root + "/small.png", 10, 13);
  WritePicture(folder, root + "/grey.png", 50, 50, 1);
}

inline void WriteLines(const TempFolder& folder, const std::string& root) {
  WritePicture(folder, root + "/one.png", 16, 40);
  folder.Write(root + "/one.txt", "ab a\n");
  WritePicture(folder, root + "/two.bin.png", 64, 100, 1);
  folder.Write(root + "/two.gt.txt", "\uFEFFbé\r\n");
}

inline void WriteTexts(const TempFolder& folder, const std::string& root) {
  std::string text;
  for (int i = 0; i < 300; ++i) text += "abc";
  folder.Write(root + "/1.txt", text);
  folder.Write(root + "/2.txt", std::string(100, 'z'));
}

inline void WriteUtterances(const TempFolder& folder, const std::string& root) {
  folder.WriteWav(root + "/wavs/1.wav", Tone(300, 1600));
  folder.WriteWav(root + "/wavs/2.wav", Tone(900, 4000));
  folder.Write(root + "/list.csv",
               "audio,text\nwavs/1.wav,Low\nwavs/2.wav,\"So, high\"\n");
}

}  // namespace shapeline::testing
