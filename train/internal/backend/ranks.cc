#include "shapeline/train/internal/backend/ranks.h"

#include <array>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

using shapeline::internal::HashOf;

constexpr char kOutOfStep[] =
    "their calls: one has ended, or does not train or evaluate with the others";

}  // namespace

Ranks::Ranks(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)) {}

Ranks::~Ranks() {
  Handshake(absl::OkStatus(), HashOf("leave"), kOutOfStep).IgnoreError();
}

absl::Status Ranks::Agree(const absl::Status& own) {
  return Handshake(own, HashOf("agree"), kOutOfStep);
}

absl::Status Ranks::ExpectSame(uint64_t hash, std::string_view what) {
  SL_RETURN_IF_ERROR(Handshake(absl::OkStatus(), HashOf(what), kOutOfStep));
  return Handshake(absl::OkStatus(), hash, what);
}

absl::Status Ranks::AllReduce(absl::Span<double> values,
                              std::string_view what) {
  SL_RETURN_IF_ERROR(
      Handshake(absl::OkStatus(), HashOf(what, values.size()), kOutOfStep));
  if (count() > 1) transport_->AllReduceSum(values);
  return absl::OkStatus();
}

absl::Status Ranks::AllReduce(Backend& backend, Floats values, int64_t size) {
  SL_RETURN_IF_ERROR(
      Handshake(absl::OkStatus(), HashOf("device", size), kOutOfStep));
  return count() > 1 ? transport_->AllReduceSum(backend, values, size)
                     : absl::OkStatus();
}

absl::Status Ranks::Broadcast(std::string& bytes) {
  SL_RETURN_IF_ERROR(
      Handshake(absl::OkStatus(), HashOf("broadcast"), kOutOfStep));
  if (count() > 1) transport_->Broadcast(bytes, 0);
  return absl::OkStatus();
}

absl::Status Ranks::Handshake(const absl::Status& own, uint64_t subject,
                              std::string_view difference) {
  if (count() == 1) return own;
  if (!failure_.ok()) return failure_;
  // The least of a number and of its complement give its least and greatest.
  const auto topic = static_cast<int64_t>(subject);
  std::array<int64_t, 3> answers = {own.ok() ? count() : rank(), topic, ~topic};
  transport_->AllReduceMin(absl::MakeSpan(answers));
  const auto [failed, least, complement] = answers;
  if (failed < count()) {
    std::string text = Cat(static_cast<char>(own.code()), own.message());
    transport_->Broadcast(text, static_cast<int>(failed));
    failure_ = {static_cast<absl::StatusCode>(text[0]),
                Cat("rank ", failed, ": ", text.substr(1))};
  } else if (least != ~complement) {
    failure_ =
        absl::FailedPreconditionError(Cat("the ranks differ in ", difference));
  }
  return failure_;
}

}  // namespace shapeline::nn::internal
