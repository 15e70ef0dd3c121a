// A digest of an epoch's batches, as lines of text. Stored digests depend on
// all that this comment says.
//
//   epoch batches=3 keys=H weights=H resets=H
//   field ids i32 shapes=H lengths=H values=H
//   field mel f32 shapes=H lengths=H sums=M S1 S2 S3
//
// Each H is the 64-bit FNV-1a hash of a text, in 16 hex digits. That text is
// the items of all batches in order, each followed by "\n". Numbers are in
// decimal, and strings have "$ROOT" in place of the corpus's folder. A batch
// gives:
//
//   keys     each row's
//   weights  each row's, as 0 or 1, and then step_rows()
//   resets   each row's, and then first_lane()
//   shapes   the rank, and then each extent
//   lengths  lengths(field), and then lengths(field, axis) for each axis from 1
//   values   all elements in row-major order, padding and filler included
//
// Floats are summed as doubles: M is the sum of magnitudes, and Sk the sum of
// x[i] * ((n * n * n % 65521) / 32760 - 1), where n = (i + 1) * (1000 * k + 3)
// % 65521 and i counts through the epoch. These weights look random, so a value
// that moves changes the sums, while rounding errors mostly cancel.
#pragma once

#include <string>
#include <vector>

#include "shapeline/pipeline/batch_source.h"

namespace shapeline::testing {

// Throws if a batch is an error.
std::vector<std::string> DigestEpoch(Epoch epoch, const std::string& root);

// Whether two lines are equal, but for sums that differ by up to 1e-5 of M.
bool DigestLinesMatch(const std::string& stored, const std::string& found);

}  // namespace shapeline::testing
