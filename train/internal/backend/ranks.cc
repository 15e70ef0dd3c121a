#include "shapeline/train/internal/backend/ranks.h"

#include <array>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "shapeline/base/hash.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

using shapeline::internal::HashOf;

constexpr char kOutOfStep[] =
    "their calls: one has ended, or does not train or evaluate with the others";

// Gives all ranks the error of rank `from`, with its code and its payloads.
absl::Status BroadcastError(Transport& transport, const absl::Status& own,
                            int from) {
  std::vector<std::pair<std::string, std::string>> payloads;
  own.ForEachPayload([&](absl::string_view url, const absl::Cord& payload) {
    payloads.emplace_back(std::string(url), std::string(payload));
  });
  const auto broadcast = [&](std::string text) {
    transport.Broadcast(text, from);
    return text;
  };
  const int code = std::stoi(broadcast(Cat(static_cast<int>(own.code()))));
  absl::Status error(
      static_cast<absl::StatusCode>(code),
      Cat("rank ", from, ": ", broadcast(std::string(own.message()))));
  payloads.resize(std::stoul(broadcast(Cat(payloads.size()))));
  for (const auto& [url, payload] : payloads) {
    const std::string their_url = broadcast(url);
    // Not a temporary: Clang cannot link Cord(std::string&&) from GCC's Abseil.
    const std::string their_payload = broadcast(payload);
    error.SetPayload(their_url, absl::Cord(their_payload));
  }
  return error;
}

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

absl::StatusOr<std::vector<std::string>> Ranks::AllGather(
    const std::vector<std::string>& own) {
  SL_RETURN_IF_ERROR(Handshake(absl::OkStatus(), HashOf("gather"), kOutOfStep));
  if (count() == 1) return own;
  std::vector<double> sizes(count());
  sizes[rank()] = static_cast<double>(own.size());
  transport_->AllReduceSum(absl::MakeSpan(sizes));
  std::vector<std::string> all;
  for (int from = 0; from < count(); ++from) {
    for (size_t i = 0; i < static_cast<size_t>(sizes[from]); ++i) {
      transport_->Broadcast(all.emplace_back(from == rank() ? own[i] : ""),
                            from);
    }
  }
  return all;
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
    failure_ = BroadcastError(*transport_, own, static_cast<int>(failed));
  } else if (least != ~complement) {
    failure_ =
        absl::FailedPreconditionError(Cat("the ranks differ in ", difference));
  }
  return failure_;
}

}  // namespace shapeline::nn::internal
