// A thread that runs several transfers on one libcurl multi handle. They share
// its connections, resolved names and parsed certificate authorities. A handle
// for each reader would cost three file descriptors and a copy of all that.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "shapeline/storage/internal/http/libraries.h"

namespace shapeline::internal::http {

// What a request's reader shares with the loop.
struct Transfer {
  // The transfer pauses while this many bytes wait for the reader.
  static constexpr size_t kMostBuffered = 512 << 10;

  explicit Transfer(const Curl& curl);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  // Once the transfer has started, these are the loop's.
  const Curl& curl;
  CURL* easy;
  curl_slist* request_headers = nullptr;
  char error_text[CURL_ERROR_SIZE] = {};

  std::mutex mutex;  // For all below.
  std::condition_variable_any changed;
  std::chrono::steady_clock::time_point last_progress;
  // The status and the headers, by names in lower case, stay once
  // `has_headers`.
  int status = 0;
  std::map<std::string, std::string> headers;
  bool has_headers = false;
  std::string body;
  size_t wanted = kMostBuffered;  // A body this long wakes the reader.
  bool paused = false;
  bool done = false;
  CURLcode result = CURLE_OK;
  int system_error = 0;
};

class EventLoop {
 public:
  enum class Command : uint8_t { kStart, kResume, kRemove };

  // `multi` becomes the loop's.
  EventLoop(const Curl& curl, CURLM* multi);
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Never waits for the network. Each kStart needs a kRemove.
  void Post(Command command, std::shared_ptr<Transfer> transfer);

  int transfers() const { return transfers_; }

 private:
  using Commands = std::vector<std::pair<Command, std::shared_ptr<Transfer>>>;

  void Run();
  void Execute(Command command, const std::shared_ptr<Transfer>& transfer);
  void Finish(Transfer& transfer, CURLcode result);

  const Curl& curl_;
  CURLM* multi_;
  std::atomic<int> transfers_ = 0;
  std::map<CURL*, std::shared_ptr<Transfer>> running_;
  std::mutex mutex_;
  Commands commands_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace shapeline::internal::http
