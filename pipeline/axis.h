#pragma once

#include <cstdint>
#include <limits>
#include <ostream>
#include <string>

namespace shapeline {
namespace internal {
struct AxisAccess;
}

// The upper bound of an axis that has none.
inline constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

// How one length follows from another:
//
//   max(at_least, floor((length * multiply + add) / divide))
//
// except that nothing gives nothing. `multiply` and `divide` are positive.
struct AxisRule {
  int64_t multiply = 1;
  int64_t add = 0;
  int64_t divide = 1;
  int64_t at_least = 0;

  int64_t operator()(int64_t length) const;
  bool operator==(const AxisRule&) const = default;
};

// What is known of one axis of a field, over all records: a number, or a named
// variable with bounds. The name is for people. Two variables are the same
// only if one is a copy of the other, if both were derived alike from the same
// variable, or if Dataset::DeclareEqual says so.
class Axis {
 public:
  // Every record has this extent.
  Axis(int64_t extent)  // NOLINT(google-explicit-constructor)
      : min_(extent), max_(extent) {}

  // A new variable, within [min, max].
  static Axis Variable(std::string name, int64_t min = 0,
                       int64_t max = kUnbounded);

  // A new variable that every batch pads to `extent`.
  static Axis Padded(std::string name, int64_t extent);

  // The axis whose length is `rule` of this one's.
  Axis Derive(std::string name, const AxisRule& rule) const;

  // An axis whose length a random op draws, from `shortest` to `longest` of
  // this one's. The checks before step 1 use these worst cases.
  Axis DeriveRandom(std::string name, const AxisRule& shortest,
                    const AxisRule& longest) const;

  const std::string& name() const { return name_; }
  int64_t min() const { return min_; }
  int64_t max() const { return max_; }

  // Whether every batch has the same extent, which is then max().
  bool fixed() const { return variable_ == 0 || padded_; }

  // Whether records differ in length, so that Batch::lengths matters.
  bool has_lengths() const { return variable_ != 0; }

  // Whether the two are known to have the same length in every record.
  bool SameAs(const Axis& other) const;

  // Prints "80", "frames" or "frames<=1998".
  friend std::ostream& operator<<(std::ostream& out, const Axis& axis);

 private:
  friend struct internal::AxisAccess;

  std::string name_;
  int64_t min_;
  int64_t max_;
  uint64_t variable_ = 0;  // The length is multiple_ times this variable.
  int64_t multiple_ = 1;
  bool padded_ = false;
  // Tells apart the uses of one variable for different records, as in a Join.
  uint64_t scope_ = 0;
  bool random_ = false;    // The length differs from epoch to epoch.
  bool deferred_ = false;  // The length is only bounded until the record loads.

  uint64_t parent_ = 0;  // The axis, in its scope, that this one follows from.
  AxisRule shortest_;
  AxisRule longest_;
};

}  // namespace shapeline
