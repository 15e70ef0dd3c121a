// What the manual's samples take for granted. Only the reference's fragments,
// which are never linked, may use the values that are declared here.
#pragma once

#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/shapeline.h"

namespace sl = shapeline;
namespace nn = shapeline::nn;

struct Sample {
  std::string_view page;  // Its file's name, without ".md".
  absl::Status (*run)();
};
std::vector<Sample> Samples();

void Consume(sl::View<const float, sl::kAny, sl::kAny, 80> values,
             absl::Span<const int64_t> lengths,
             absl::Span<const float> weights = {});
extern const sl::Dataset data;
extern const nn::Model model;
extern const absl::StatusOr<nn::Device> cpu;

namespace extending_page {
extern absl::StatusOr<sl::Loader> loader;
extern const absl::StatusOr<sl::Batch> batch;
std::string SpeakerOf(std::string_view path);
void Adopt(DLManagedTensor* tensor);
}  // namespace extending_page

namespace loading_page {
extern absl::StatusOr<sl::Loader> loader;
extern const absl::StatusOr<sl::Batch> batch;
}  // namespace loading_page

namespace ops_page {
extern const sl::Dataset low;
extern const sl::Dataset high;
extern const sl::Dataset lines;
extern const sl::Dataset clips;
}  // namespace ops_page

namespace runs_page {
extern sl::Loader loader;
extern sl::Loader validation_loader;
extern absl::StatusOr<nn::Trainer> trainer;
nn::Model MakeModel(const sl::Spec& spec);
}  // namespace runs_page

namespace testing_page {
sl::Dataset MyRecipe(const std::string& folder);
}  // namespace testing_page

namespace training_page {
extern sl::Loader loader;
extern sl::Loader test_loader;
extern absl::StatusOr<nn::Trainer> trainer;
extern const sl::Tensor last_id;
extern const bool is_first;
}  // namespace training_page
