#include "shapeline/pipeline/dataset.h"

namespace shapeline {

float Sum(View<const float, kAny, 80> mel);
Batch MakeBatch();

float Use(const Batch& batch, const Binding<float, kAny, 80>& mel,
          [[maybe_unused]] const Dataset& data) {
#if defined(OTHER_TYPE)
  Sum(View<const int32_t, kAny, 80>(nullptr, {0, 80}));
#elif defined(OTHER_RANK)
  Sum(View<const float, kAny, kAny, 80>(nullptr, {0, 0, 80}));
#elif defined(OTHER_WIDTH)
  Sum(View<const float, kAny, 40>(nullptr, {0, 40}));
#elif defined(UNKNOWN_WIDTH)
  Sum(View<const float, kAny, kAny>(nullptr, {0, 80}));
#elif defined(TOO_FEW_INDICES)
  batch[mel](0);
#elif defined(WRITE_TO_BATCH)
  batch[mel](0, 0) = 1;
#elif defined(VIEW_OF_TEMPORARY)
  MakeBatch()[mel];
#elif defined(MUTABLE_FUNCTION)
  data.Map("x", [sum = 0.0F](float x) mutable { return sum += x; });
#elif defined(SHAPE_AND_VALUE)
  data.Filter({"x", "y"}, [](const Shape& x, float y) { return x[0] > y; });
#endif
  return Sum(batch[mel]) + Sum(View<float, 0, 80>(nullptr, {0, 80}));
}

}  // namespace shapeline
