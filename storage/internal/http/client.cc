#include "shapeline/storage/internal/http/client.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <set>
#include <system_error>

#include "absl/strings/ascii.h"
#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/event_loop.h"

namespace shapeline::internal::http {
namespace {

// At an object store's speed for each, one core can decrypt this many.
constexpr int kTransfersForEachLoop = 16;

absl::Status CheckHeader(const std::string& name, const std::string& value) {
  const auto in_name = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '-' || letter == '_' ||
           letter == '.';
  };
  if (name.empty() || !std::ranges::all_of(name, in_name)) {
    return Invalid("a header's name may hold only letters, digits and \"-_.\"");
  }
  if (std::ranges::any_of(value, absl::ascii_iscntrl)) {
    return Invalid("the value of the header ", name,
                   " holds a line break or another control character");
  }
  return absl::OkStatus();
}

bool IsUnreachable(CURLcode result) {
  return result == CURLE_COULDNT_RESOLVE_HOST ||
         result == CURLE_COULDNT_RESOLVE_PROXY ||
         result == CURLE_COULDNT_CONNECT;
}

}  // namespace

Response::Response(EventLoop& loop, std::shared_ptr<Transfer> transfer,
                   std::string host, std::chrono::milliseconds stall_timeout)
    : loop_(loop),
      transfer_(std::move(transfer)),
      host_(std::move(host)),
      stall_timeout_(stall_timeout) {
  loop_.Post(EventLoop::Command::kStart, transfer_);
}

// In a forked child, the parent's loop still owns the transfer, and so leaks
// it.
Response::~Response() {
  if (!forked()) loop_.Post(EventLoop::Command::kRemove, std::move(transfer_));
}

int Response::status() const { return transfer_->status; }

std::string Response::Header(const std::string& name) const {
  const auto found = transfer_->headers.find(name);
  return found == transfer_->headers.end() ? "" : found->second;
}

absl::Status Response::Wait(size_t bytes, const std::stop_token& stop) {
  Transfer& transfer = *transfer_;
  std::unique_lock lock(transfer.mutex);
  transfer.wanted = bytes;
  transfer.last_progress = std::chrono::steady_clock::now();
  const auto ready = [&] {
    return transfer.done ||
           (transfer.has_headers && transfer.body.size() >= bytes);
  };
  const auto deadline = [&] { return transfer.last_progress + stall_timeout_; };
  while (!transfer.changed.wait_until(lock, stop, deadline(), ready) &&
         !stop.stop_requested()) {
    if (std::chrono::steady_clock::now() >= deadline()) {
      return absl::DeadlineExceededError(
          Cat(host_, " sent nothing for ", stall_timeout_.count() / 1e3, " s"));
    }
  }
  return stop.stop_requested() ? absl::CancelledError("the request was stopped")
                               : absl::OkStatus();
}

// libcurl's longer text is used only for TLS: elsewhere it may quote a URL.
absl::Status Response::TransferError() const {
  const Transfer& transfer = *transfer_;
  const std::string cause = transfer.curl.curl_easy_strerror(transfer.result);
  switch (transfer.result) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return absl::FailedPreconditionError(Cat(
          "cannot verify the certificate of ", host_, ": ", transfer.error_text,
          ". To trust a private authority, name its PEM file in ca_bundle "
          "or CURL_CA_BUNDLE"));
    case CURLE_SSL_CONNECT_ERROR:
      return absl::UnavailableError(Cat("the TLS handshake with ", host_,
                                        " failed: ", transfer.error_text));
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_OUT_OF_MEMORY:
    case CURLE_WRITE_ERROR:
      return absl::FailedPreconditionError(
          Cat("the request to ", host_, " failed: ", cause));
    default:
      break;
  }
  if (!IsUnreachable(transfer.result)) {
    return absl::UnavailableError(
        Cat("the connection to ", host_, " broke",
            transfer.result == CURLE_OK ? "" : ": " + cause));
  }
  return absl::UnavailableError(
      Cat("cannot reach ", host_, ": ",
          transfer.system_error == 0
              ? cause
              : std::generic_category().message(transfer.system_error)));
}

absl::StatusOr<std::string_view> Response::Next(size_t most,
                                                const std::stop_token& stop) {
  if (unread_.empty() && error_.ok()) {
    // Half of the buffer, so that the other half fills while the reader wakes.
    error_ =
        Wait(std::clamp<size_t>(most, 1, Transfer::kMostBuffered / 2), stop);
    if (absl::IsCancelled(error_)) return error_;
    const std::lock_guard lock(transfer_->mutex);
    taken_.clear();
    taken_.swap(transfer_->body);
    unread_ = taken_;
    if (transfer_->done && transfer_->result != CURLE_OK) {
      error_ = TransferError();
    } else if (std::exchange(transfer_->paused, false)) {
      loop_.Post(EventLoop::Command::kResume, transfer_);
    }
  }
  if (unread_.empty()) SL_RETURN_IF_ERROR(error_);
  const std::string_view bytes = unread_.substr(0, most);
  unread_.remove_prefix(bytes.size());
  return bytes;
}

absl::StatusOr<std::string> Response::Text(size_t most,
                                           const std::stop_token& stop) {
  std::string text;
  while (text.size() < most) {
    SL_ASSIGN_OR_RETURN(const std::string_view bytes,
                        Next(most - text.size(), stop));
    if (bytes.empty()) break;
    text += bytes;
  }
  return text;
}

struct Client::Pool {
  std::mutex mutex;
  std::list<EventLoop> loops;
  std::set<std::string> answered;  // Origins.
};

Client::Client(std::string ca_bundle, std::chrono::milliseconds stall_timeout)
    : ca_bundle_(std::move(ca_bundle)),
      // Longer ones would overflow the clock.
      stall_timeout_(std::min<std::chrono::milliseconds>(
          stall_timeout, std::chrono::years(1))) {}

Client::~Client() = default;

absl::Status Client::Configure(const Url& url, const HttpHeaders& headers,
                               Transfer& transfer) const {
  if (stall_timeout_.count() <= 0) {
    return Invalid("stall_timeout must be positive");
  }
  const Curl& curl = transfer.curl;
  const auto set = [&](CURLoption option, auto value) {
    curl.curl_easy_setopt(transfer.easy, option, value);
  };
  const auto add_header = [&](const std::string& line) {
    curl_slist* const list =
        curl.curl_slist_append(transfer.request_headers, line.c_str());
    if (list == nullptr) throw std::bad_alloc();
    transfer.request_headers = list;
  };
  for (const auto& [name, value] : headers) {
    SL_RETURN_IF_ERROR(CheckHeader(name, value));
    add_header(Cat(name, value.empty() ? ";" : ": ", value));
  }
  // Offsets are into the stored bytes, so nothing is compressed or expanded.
  add_header("Accept-Encoding: identity");
  set(CURLOPT_HTTPHEADER, transfer.request_headers);
  set(CURLOPT_URL, url.text.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_USERAGENT, "shapeline");
  // Object stores limit the speed of a connection, which HTTP/2 would share.
  // NOLINTNEXTLINE(google-runtime-int): libcurl's type.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_BUFFERSIZE, 64L << 10);
  if (url.IsLoopback()) set(CURLOPT_PROXY, "");

  const std::string bundle =
      !ca_bundle_.empty() ? ca_bundle_
                          : FirstVariable({"CURL_CA_BUNDLE", "SSL_CERT_FILE",
                                           "REQUESTS_CA_BUNDLE"});
  const std::string folder =
      ca_bundle_.empty() ? FirstVariable({"SSL_CERT_DIR"}) : "";
  const char* system_bundle = nullptr;
  curl.curl_easy_getinfo(transfer.easy, CURLINFO_CAINFO, &system_bundle);
  if (!bundle.empty()) set(CURLOPT_CAINFO, bundle.c_str());
  // With a folder too, libcurl would parse the bundle for every connection.
  if (!bundle.empty() || !folder.empty() || system_bundle != nullptr) {
    set(CURLOPT_CAPATH, folder.empty() ? nullptr : folder.c_str());
  }
  return absl::OkStatus();
}

ResponseOr Client::Get(const Url& url, const HttpHeaders& headers,
                       const std::stop_token& stop) {
  SL_ASSIGN_OR_RETURN(const Curl* const curl, LoadCurl());
  const auto transfer = std::make_shared<Transfer>(*curl);
  SL_RETURN_IF_ERROR(Configure(url, headers, *transfer));

  Pool& pool = pool_.get();
  std::unique_lock lock(pool.mutex);
  // The first loop with room is the likeliest to have an idle connection.
  auto loop = std::ranges::find_if(pool.loops, [](const EventLoop& other) {
    return other.transfers() < kTransfersForEachLoop;
  });
  if (loop == pool.loops.end()) {
    CURLM* const multi = curl->curl_multi_init();
    if (multi == nullptr) throw std::bad_alloc();
    loop = pool.loops.emplace(loop, *curl, multi);
  }
  std::unique_ptr<Response> response(
      new Response(*loop, transfer, url.Authority(), stall_timeout_));
  lock.unlock();

  SL_RETURN_IF_ERROR(response->Wait(0, stop));
  lock.lock();
  if (transfer->has_headers) {
    pool.answered.insert(url.Origin());
    return response;
  }
  const absl::Status error = response->TransferError();
  // A host that has never answered is more likely mistyped than restarting.
  return IsUnreachable(transfer->result) &&
                 !pool.answered.contains(url.Origin())
             ? absl::FailedPreconditionError(error.message())
             : error;
}

absl::Status ErrorOfStatus(int status, std::string_view detail) {
  using enum absl::StatusCode;
  const auto error = [&](absl::StatusCode code, const char* meaning) {
    return absl::Status(code, Cat(meaning, " (HTTP ", status, ")", detail));
  };
  if (status == 404 || status == 410) {
    return error(kNotFound, "the server has no such file");
  }
  if (status == 401) return error(kUnauthenticated, "access is denied");
  if (status == 403) return error(kPermissionDenied, "access is denied");
  if (status == 408 || status == 429 || status >= 500) {
    return error(kUnavailable, "the server is busy or failing");
  }
  return error(kFailedPrecondition, "the server did not send the file");
}

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* const name : names) {
    const char* const value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace shapeline::internal::http
