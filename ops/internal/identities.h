// The identity of each op in ops/.
//
// These texts are part of the loader state's format, and are never reworded: a
// changed identity refuses every saved state and changes every later draw.
// Op::Describe is the text for people.
//
// A new option goes into OpIdentity::options, where its default writes nothing.
// Each function unpacks its options, so one that is forgotten does not compile.
#pragma once

#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/internal/identity_text.h"
#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/one_hot.h"
#include "shapeline/ops/pad.h"
#include "shapeline/ops/random_gain.h"
#include "shapeline/ops/random_resized_crop.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/reshape.h"
#include "shapeline/ops/resize.h"
#include "shapeline/ops/reverberate.h"
#include "shapeline/ops/shift_targets.h"
#include "shapeline/ops/slice.h"
#include "shapeline/ops/spec_augment.h"
#include "shapeline/ops/stack.h"
#include "shapeline/ops/statistics.h"
#include "shapeline/ops/stft.h"
#include "shapeline/ops/tokenize.h"
#include "shapeline/ops/transpose.h"
#include "shapeline/ops/trim_to_multiple.h"
#include "shapeline/ops/whisper_log_mel.h"

namespace shapeline::internal {

OpIdentity IdentityOf(const AddNoiseOptions& options);
OpIdentity IdentityOf(const CastOptions& options);
OpIdentity IdentityOf(const FrameOptions& options);
OpIdentity IdentityOf(const KaldiFbankOptions& options);
OpIdentity IdentityOf(const LogMelOptions& options);
OpIdentity IdentityOf(const NormalizeOptions& options);
OpIdentity IdentityOf(const OneHotOptions& options);
OpIdentity IdentityOf(const PadOptions& options);
OpIdentity IdentityOf(const RandomFlipOptions& options);
OpIdentity IdentityOf(const RandomGainOptions& options);
OpIdentity IdentityOf(const RandomResizedCropOptions& options);
OpIdentity IdentityOf(const RandomSpeedOptions& options);
OpIdentity IdentityOf(const ResampleOptions& options);
OpIdentity IdentityOf(const ReshapeOptions& options);
OpIdentity IdentityOf(const ResizeOptions& options);
OpIdentity IdentityOf(const ReverberateOptions& options);
OpIdentity IdentityOf(const ScaleOptions& options);
OpIdentity IdentityOf(const ShiftTargetsOptions& options);
OpIdentity IdentityOf(const SliceOptions& options);
OpIdentity IdentityOf(const SpecAugmentOptions& options);
OpIdentity IdentityOf(const SqueezeOptions& options);
OpIdentity IdentityOf(const StackOptions& options);
OpIdentity IdentityOf(const Statistics& statistics);
OpIdentity IdentityOf(const StftOptions& options);
OpIdentity IdentityOf(const TransposeOptions& options);
OpIdentity IdentityOf(const TrimToMultipleOptions& options);
OpIdentity IdentityOf(const WhisperLogMelOptions& options);

OpIdentity CropIdentity(const CropOptions& options, bool random);
OpIdentity DecodeIdentity(const Vocabulary& vocabulary);
OpIdentity EncodeIdentity(const Vocabulary& vocabulary);
OpIdentity RandomRotate90Identity();
OpIdentity TokenizeIdentity(const Tokenizer& tokenizer,
                            const TokenizeOptions& options);

// The other traits are those of `op`.
std::string SometimesIdentity(double probability, const Op& op);

}  // namespace shapeline::internal
