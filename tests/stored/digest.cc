#include "tests/stored/digest.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <sstream>
#include <string_view>
#include <type_traits>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::testing {
namespace {

constexpr std::string_view kSumsLabel = " sums=";
constexpr double kSumTolerance = 1e-5;

class TextHash {
 public:
  void Add(const std::string& item) {
    for (const unsigned char byte : item + '\n') {
      hash_ = (hash_ ^ byte) * 0x100000001b3;
    }
  }

  template <typename Numbers>
  void AddNumbers(const Numbers& numbers) {
    for (const auto number : numbers) Add(std::to_string(number));
  }

  std::string ToString() const { return absl::StrFormat("%016x", hash_); }

 private:
  uint64_t hash_ = 0xcbf29ce484222325;
};

class WeightedSums {
 public:
  void Add(double value) {
    ++count_;
    sums_[0] += std::abs(value);
    for (int64_t k = 1; k < std::ssize(sums_); ++k) {
      const int64_t n = count_ * (1000 * k + 3) % 65521;
      sums_[k] += value * (static_cast<double>(n * n * n % 65521) / 32760 - 1);
    }
  }

  std::string ToString() const {
    return absl::StrFormat("%.8g %.8g %.8g %.8g", sums_[0], sums_[1], sums_[2],
                           sums_[3]);
  }

 private:
  int64_t count_ = 0;
  std::array<double, 4> sums_ = {};
};

class FieldDigest {
 public:
  explicit FieldDigest(const FieldSpec& field)
      : name_(field.name), dtype_(field.dtype) {}

  void Add(const Batch& batch, const std::string& root) {
    const TensorRef tensor = Unwrap(batch.tensor(name_));
    shapes_.Add(std::to_string(tensor.shape.rank()));
    shapes_.AddNumbers(tensor.shape);
    lengths_.AddNumbers(batch.lengths(name_));
    for (int axis = 1; axis < tensor.shape.rank(); ++axis) {
      lengths_.AddNumbers(batch.lengths(name_, axis));
    }
    VisitDType(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
      const absl::Span<const T> values(reinterpret_cast<const T*>(tensor.data),
                                       tensor.shape.elements());
      if constexpr (std::is_integral_v<T>) {
        values_.AddNumbers(values);
      } else if constexpr (std::is_same_v<T, std::string>) {
        for (const std::string& text : values) {
          values_.Add(absl::StrReplaceAll(text, {{root, "$ROOT"}}));
        }
      } else {
        for (const T value : values) sums_.Add(value);
      }
    });
  }

  std::string ToString() const {
    std::ostringstream line;
    line << "field " << name_ << ' ' << dtype_
         << " shapes=" << shapes_.ToString()
         << " lengths=" << lengths_.ToString();
    if (IsInteger(dtype_) || dtype_ == DType::kString) {
      line << " values=" << values_.ToString();
    } else {
      line << kSumsLabel << sums_.ToString();
    }
    return line.str();
  }

 private:
  std::string name_;
  DType dtype_;
  TextHash shapes_;
  TextHash lengths_;
  TextHash values_;
  WeightedSums sums_;
};

}  // namespace

std::vector<std::string> DigestEpoch(Epoch epoch, const std::string& root) {
  int64_t batches = 0;
  TextHash keys;
  TextHash weights;
  TextHash resets;
  std::vector<FieldDigest> fields;
  for (const absl::StatusOr<Batch>& item : epoch) {
    const Batch batch = Unwrap(item);
    if (batches++ == 0) {
      for (const FieldSpec& field : batch.spec().fields)
        fields.emplace_back(field);
    }
    for (const std::string& key : batch.keys()) keys.Add(key);
    for (const float weight : batch.weights()) {
      weights.Add(absl::StrFormat("%.9g", weight));
    }
    weights.Add(std::to_string(batch.step_rows()));
    resets.AddNumbers(batch.resets());
    resets.Add(std::to_string(batch.first_lane()));
    for (FieldDigest& field : fields) field.Add(batch, root);
  }
  std::vector<std::string> lines = {
      absl::StrFormat("epoch batches=%d keys=%s weights=%s resets=%s", batches,
                      keys.ToString(), weights.ToString(), resets.ToString())};
  for (const FieldDigest& field : fields) lines.push_back(field.ToString());
  return lines;
}

bool DigestLinesMatch(const std::string& stored, const std::string& found) {
  const size_t label = stored.find(kSumsLabel);
  if (label == std::string::npos) return stored == found;
  const size_t start = label + kSumsLabel.size();
  if (!found.starts_with(stored.substr(0, start))) return false;
  std::istringstream stored_sums(stored.substr(start));
  std::istringstream found_sums(found.substr(start));
  double magnitude = 0;
  for (int k = 0; k < 4; ++k) {
    double a = 0;
    double b = 0;
    if (!(stored_sums >> a) || !(found_sums >> b)) return false;
    if (k == 0) magnitude = a;
    if (std::abs(a - b) > kSumTolerance * magnitude) return false;
  }
  return true;
}

}  // namespace shapeline::testing
