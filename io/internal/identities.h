// The identity of each op in io/.
//
// These texts are part of the loader state's format, and are never reworded: a
// changed identity refuses every saved state and changes every later draw.
// Op::Describe is the text for people.
//
// A new option goes into OpIdentity::options, where its default writes nothing.
// Each function unpacks its options, so one that is forgotten does not compile.
#pragma once

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_csv.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/read_text.h"
#include "shapeline/ops/internal/identity_text.h"

namespace shapeline::internal {

OpIdentity IdentityOf(const DecodeArrayOptions& options);
OpIdentity IdentityOf(const DecodeAudioOptions& options);
OpIdentity IdentityOf(const DecodeCsvOptions& options);
OpIdentity IdentityOf(const DecodeImageOptions& options);
OpIdentity IdentityOf(const DecodeRawOptions& options);
OpIdentity IdentityOf(const ReadTextOptions& options);

}  // namespace shapeline::internal
