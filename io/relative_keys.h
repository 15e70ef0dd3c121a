#pragma once

#include <string>

#include "shapeline/pipeline/stage_options.h"

namespace shapeline {

// A key function for keys that are paths. An absolute path below `folder` loses
// that prefix, so that its key, and so its side of a Split, stays the same when
// the folder moves. Every other key is unchanged. An empty `folder` is the
// working directory.
KeyFunction KeysRelativeTo(const std::string& folder);

}  // namespace shapeline
