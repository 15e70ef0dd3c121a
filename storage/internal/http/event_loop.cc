#include "shapeline/storage/internal/http/event_loop.h"

#include <fcntl.h>
#include <pthread.h>

#include <charconv>
#include <csignal>
#include <new>

#include "absl/strings/ascii.h"

namespace shapeline::internal::http {
namespace {

void TakeHeaderLine(absl::string_view line, Transfer& transfer) {
  line = absl::StripAsciiWhitespace(line);
  if (transfer.status == 0) {  // "HTTP/1.1 200 OK"
    line.remove_prefix(line.find(' ') + 1);
    std::from_chars(line.data(), line.data() + line.size(), transfer.status);
  } else if (const size_t colon = line.find(':'); colon != line.npos) {
    transfer.headers[absl::AsciiStrToLower(line.substr(0, colon))] =
        std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
  } else if (line.empty() && transfer.status < 200) {  // More will follow.
    transfer.status = 0;
    transfer.headers.clear();
  } else if (line.empty()) {
    transfer.has_headers = true;
    transfer.changed.notify_one();
  }
}

// A callback fails by returning 0. No exception may pass through libcurl.
size_t OnHeader(char* data, size_t, size_t size, void* context) try {
  constexpr size_t kMostHeaders = 1000;
  Transfer& transfer = *static_cast<Transfer*>(context);
  const std::lock_guard lock(transfer.mutex);
  transfer.last_progress = std::chrono::steady_clock::now();
  if (!transfer.has_headers) TakeHeaderLine({data, size}, transfer);
  return transfer.headers.size() <= kMostHeaders ? size : 0;
} catch (const std::bad_alloc&) {
  return 0;
}

size_t OnBody(char* data, size_t, size_t size, void* context) try {
  Transfer& transfer = *static_cast<Transfer*>(context);
  const std::lock_guard lock(transfer.mutex);
  transfer.last_progress = std::chrono::steady_clock::now();
  if (transfer.body.size() >= Transfer::kMostBuffered) {
    transfer.paused = true;
    return CURL_WRITEFUNC_PAUSE;
  }
  transfer.body.append(data, size);
  if (transfer.body.size() >= transfer.wanted) transfer.changed.notify_one();
  return size;
} catch (const std::bad_alloc&) {
  return 0;
}

int OnSocket(void*, curl_socket_t socket, curlsocktype) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

}  // namespace

Transfer::Transfer(const Curl& curl) : curl(curl), easy(curl.curl_easy_init()) {
  if (easy == nullptr) throw std::bad_alloc();
  curl.curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, &OnHeader);
  curl.curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
  curl.curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &OnBody);
  curl.curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
  curl.curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, &OnSocket);
  curl.curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, error_text);
  curl.curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl.curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  // Otherwise removing a transfer waits for its name to be resolved.
  curl.curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
}

Transfer::~Transfer() {
  curl.curl_easy_cleanup(easy);
  curl.curl_slist_free_all(request_headers);
}

EventLoop::EventLoop(const Curl& curl, CURLM* multi)
    : curl_(curl), multi_(multi) {
  // By default, idle connections are closed whenever few transfers run.
  curl_.curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 32L);
  thread_ = std::thread([this] { Run(); });
}

EventLoop::~EventLoop() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    curl_.curl_multi_wakeup(multi_);
  }
  thread_.join();
}

void EventLoop::Post(Command command, std::shared_ptr<Transfer> transfer) {
  if (command == Command::kStart) ++transfers_;
  if (command == Command::kRemove) --transfers_;
  const std::lock_guard lock(mutex_);
  commands_.emplace_back(command, std::move(transfer));
  if (commands_.size() == 1) curl_.curl_multi_wakeup(multi_);
}

void EventLoop::Run() {
  // Only this thread writes to sockets, so the program's handlers are left
  // alone.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  for (bool closing = false; !closing;) {
    curl_.curl_multi_poll(multi_, nullptr, 0, 60'000, nullptr);
    Commands commands;
    {
      const std::lock_guard lock(mutex_);
      commands.swap(commands_);
      closing = closing_;
    }
    for (const auto& [command, transfer] : commands) Execute(command, transfer);
    int count = 0;
    curl_.curl_multi_perform(multi_, &count);
    while (const CURLMsg* ended = curl_.curl_multi_info_read(multi_, &count)) {
      Finish(*running_.at(ended->easy_handle), ended->data.result);
    }
  }
  curl_.curl_multi_cleanup(multi_);
}

void EventLoop::Execute(Command command,
                        const std::shared_ptr<Transfer>& transfer) {
  switch (command) {
    case Command::kStart:
      running_[transfer->easy] = transfer;
      if (curl_.curl_multi_add_handle(multi_, transfer->easy) != CURLM_OK) {
        Finish(*transfer, CURLE_OUT_OF_MEMORY);
      }
      break;
    case Command::kResume:
      curl_.curl_easy_pause(transfer->easy, CURLPAUSE_CONT);
      break;
    case Command::kRemove:
      curl_.curl_multi_remove_handle(multi_, transfer->easy);
      running_.erase(transfer->easy);
      break;
  }
}

void EventLoop::Finish(Transfer& transfer, CURLcode result) {
  long error = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_.curl_easy_getinfo(transfer.easy, CURLINFO_OS_ERRNO, &error);
  const std::lock_guard lock(transfer.mutex);
  transfer.done = true;
  transfer.result = result;
  transfer.system_error = static_cast<int>(error);
  transfer.changed.notify_one();
}

}  // namespace shapeline::internal::http
