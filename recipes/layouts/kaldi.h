// Kaldi's data folders, as ESPnet and WeNet use them too.
#pragma once

#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

inline constexpr char kKaldiLayout[] = "kaldi";
inline constexpr char kKaldiAudioList[] = "wav.scp";

// The wav.scp of each data folder at or below `folder`, but not those within
// another, such as split4/1/. The audio may lie anywhere, so these are the
// files of a part, and their folders' names give the splits.
Strings KaldiAudioLists(const Listing& listing, const std::string& folder);

// Folders with wav.scp, text and perhaps segments. Its records have "audio" and
// "text", and with segments "start" and "end". No command of a wav.scp is run.
// `extensions` are those of audio.
Layout KaldiFolders(const Strings& extensions);

}  // namespace shapeline::recipes
