// Ops and decoders.
#include "shapeline/io/read_bytes.h"
#include "shapeline/ops/encode.h"
#include "shapeline/ops/sometimes.h"
#include "shapeline/ops/standardize.h"
#include "shapeline/python/native/calls.h"
#include "shapeline/python/native/interruptible.h"

namespace shapeline::python {
namespace {

template <typename Options>
void AddOp(Calls& calls, const char* name, OpPtr (*make)(const Options&)) {
  calls.Add(name,
            [make](const Arguments& a) { return make(a.Options<Options>()); });
}

}  // namespace

void AddOps(Calls& calls) {
  AddOp(calls, "add_noise", AddNoise);
  AddOp(calls, "cast", Cast);
  AddOp(calls, "center_crop", CenterCrop);
  AddOp(calls, "decode_array", DecodeArray);
  AddOp(calls, "decode_audio", DecodeAudio);
  AddOp(calls, "decode_csv", DecodeCsv);
  AddOp(calls, "decode_image", DecodeImage);
  AddOp(calls, "decode_raw", DecodeRaw);
  AddOp(calls, "frame", Frame);
  AddOp(calls, "kaldi_fbank", KaldiFbank);
  AddOp(calls, "log_mel", LogMel);
  AddOp(calls, "normalize", Normalize);
  AddOp(calls, "one_hot", OneHot);
  AddOp(calls, "pad", Pad);
  AddOp(calls, "paired_random_crop", PairedRandomCrop);
  AddOp(calls, "random_flip", RandomFlip);
  AddOp(calls, "random_gain", RandomGain);
  AddOp(calls, "random_resized_crop", RandomResizedCrop);
  AddOp(calls, "random_speed", RandomSpeed);
  AddOp(calls, "read_text", ReadText);
  AddOp(calls, "resample", Resample);
  AddOp(calls, "reshape", Reshape);
  AddOp(calls, "resize", Resize);
  AddOp(calls, "reverberate", Reverberate);
  AddOp(calls, "scale", Scale);
  AddOp(calls, "shift_targets", ShiftTargets);
  AddOp(calls, "slice", Slice);
  AddOp(calls, "spec_augment", SpecAugment);
  AddOp(calls, "squeeze", Squeeze);
  AddOp(calls, "stack", Stack);
  AddOp(calls, "stft", Stft);
  AddOp(calls, "transpose", Transpose);
  AddOp(calls, "trim_to_multiple", TrimToMultiple);
  AddOp(calls, "whisper_log_mel", WhisperLogMel);

  calls.Add("random_rotate90",
            [](const Arguments&) { return RandomRotate90(); });
  calls.Add("read_bytes", [](const Arguments&) { return ReadBytes(); });
  calls.Add("sometimes", [](const Arguments& a) {
    return Sometimes(a.Get<double>("probability"), a.Get<OpPtr>("op"));
  });
  calls.Add("standardize", [](const Arguments& a) {
    return Standardize(a.Options<Statistics>());
  });
  calls.Add("encode", [](const Arguments& a) {
    return Encode(a.Held<Vocabulary>("vocabulary"));
  });
  calls.Add("decode", [](const Arguments& a) {
    return Decode(a.Held<Vocabulary>("vocabulary"));
  });
  calls.Add("tokenize", [](const Arguments& a) {
    return Tokenize(a.Get<TokenizerPtr>("tokenizer"),
                    a.Options<TokenizeOptions>());
  });
  calls.Add("describe_op",
            [](const Arguments& a) { return a.Get<OpPtr>("op")->Describe(); });

  calls.Add("fbank_definitions", [](const Arguments&) {
    return std::map<std::string, FbankDefinition>{{"kaldi", kKaldiFbank},
                                                  {"wenet", kWenetFbank},
                                                  {"lhotse", kLhotseFbank}};
  });
  calls.Add("mel_definitions", [](const Arguments&) {
    return std::map<std::string, MelDefinition>{{"librosa", kLibrosaMel},
                                                {"torchaudio", kTorchaudioMel}};
  });
  calls.Add("fit_statistics", [](const Arguments& a) {
    return Interruptibly([data = a.Held<Dataset>("dataset"),
                          field = a.Get<std::string>("field"),
                          options = a.Options<FitStatisticsOptions>(),
                          where = a.where()](const Post& post) {
      return FitStatistics(
          data, field, {options.per_feature, ForPython(options.loader, post)},
          where);
    });
  });
}

}  // namespace shapeline::python
