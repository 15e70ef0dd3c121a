// Usage: speakers MANIFEST NOISE_FOLDER ROOM_FOLDER
// The batches for speaker verification with a triplet or prototypical loss,
// from a manifest with the columns `audio` and `speaker`, a folder of noises
// and one of room impulse responses. StatusOr::value() throws its error.
#include <shapeline/shapeline.h>

#include <iostream>

namespace sl = shapeline;

sl::OpPtr Decode() {
  return sl::DecodeAudio({.rate = 16000, .resample = true});
}

sl::Dataset Sounds(const std::string& folder, const std::string& field) {
  return sl::ListFiles(folder, {.field = field}).Map(field, Decode());
}

sl::Dataset Augmented(const sl::Dataset& clips, const std::string& noises,
                      const std::string& rooms) {
  return clips
      .Map("audio", sl::PairedRandomCrop({.length = 32000,
                                          .undersized = sl::Undersized::kPad,
                                          .true_lengths = true}))
      .Draw(Sounds(rooms, "room"))
      .Map({"audio", "room"}, sl::Sometimes(0.3, sl::Reverberate()))
      .Draw(Sounds(noises, "noise"))
      .Map({"audio", "noise"}, sl::Sometimes(0.5, sl::AddNoise()))
      .Map("audio", sl::RandomGain());
}

sl::Dataset Features(const sl::Dataset& clips) {
  return clips.Map("audio", sl::KaldiFbank())
      .Map("audio", sl::Normalize())
      .Select({"audio", "speaker"});
}

int main(int argc, char** argv) try {
  if (argc != 4) {
    throw std::invalid_argument(
        "Usage: speakers MANIFEST NOISE_FOLDER ROOM_FOLDER");
  }
  // No speaker is on both sides.
  const auto [kept, held_out] =
      sl::ReadManifest(
          argv[1], {.columns = {{"audio", sl::ColumnType::kPath}, {"speaker"}}})
          .Map("audio", Decode())
          .Split({.field = "speaker"});
  const sl::Dataset train = Features(Augmented(kept, argv[2], argv[3]))
                                .BatchByGroup({.field = "speaker",
                                               .groups = 4,
                                               .rows_per_group = 4,
                                               .masks = {{"audio", "mask"}}});
  const sl::Dataset test = Features(held_out).BucketByLength(
      {.field = "audio", .budget = 20000, .overlong = sl::Overlong::kAlone});

  for (const sl::Dataset& data : {train, test}) {
    sl::Loader loader = data.Open().value();
    std::cout << loader.spec() << '\n';
    int64_t clips = 0;
    for (const absl::StatusOr<sl::Batch>& batch : loader.NextEpoch()) {
      clips += batch.value().step_rows();  // The model's step goes here.
    }
    std::cout << "clips " << clips << '\n'
              << loader.report().ToString() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
