#include "shapeline/python/native/worker_pool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "absl/cleanup/cleanup.h"

namespace shapeline::python {
namespace {

// Both ends are one build on one machine, so structs go as their bytes.
struct MessageHeader {
  uint64_t tensors = 0;
  uint64_t has_number = 0;
  uint64_t number = 0;
};
struct TensorHeader {
  DType dtype = DType::kF32;
  Shape shape;
};

// Repeats a call of send or recv until all is done.
template <typename Byte, typename Transfer>
bool TransferAll(Byte* data, int64_t size, const Transfer& transfer) {
  while (size > 0) {
    const ssize_t done = transfer(data, size);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    data += done;
    size -= done;
  }
  return true;
}

bool SendBytes(int socket, const void* data, int64_t size) {
  return TransferAll(static_cast<const char*>(data), size,
                     [&](const char* at, size_t left) {
                       return send(socket, at, left, MSG_NOSIGNAL);
                     });
}

bool ReceiveBytes(int socket, void* data, int64_t size) {
  return TransferAll(static_cast<char*>(data), size,
                     [&](char* at, size_t left) {
                       return recv(socket, at, left, MSG_WAITALL);
                     });
}

std::optional<Message> Receive(int socket) {
  MessageHeader header;
  if (!ReceiveBytes(socket, &header, sizeof header)) return std::nullopt;
  Message message = {std::vector<Tensor>(header.tensors), std::nullopt};
  if (header.has_number != 0) message.number = header.number;
  for (Tensor& tensor : message.tensors) {
    TensorHeader type;
    if (!ReceiveBytes(socket, &type, sizeof type)) return std::nullopt;
    tensor.Reset(type.dtype, type.shape);
    const MutableTensorRef values = tensor.ref();
    if (type.dtype != DType::kString) {
      if (!ReceiveBytes(socket, values.data, values.bytes()))
        return std::nullopt;
      continue;
    }
    for (std::string& text :
         absl::MakeSpan(reinterpret_cast<std::string*>(values.data),
                        type.shape.elements())) {
      size_t size = 0;
      if (!ReceiveBytes(socket, &size, sizeof size)) return std::nullopt;
      text.resize(size);
      if (!ReceiveBytes(socket, text.data(), std::ssize(text)))
        return std::nullopt;
    }
  }
  return message;
}

}  // namespace

bool Send(int socket, absl::Span<const TensorRef> tensors,
          std::optional<uint64_t> number) {
  // Small parts are sent together, or each would wake the other process.
  constexpr int64_t kMostCopied = 1 << 16;
  std::string pending;
  const auto add = [&](const void* data, int64_t size) {
    if (size > kMostCopied) {
      return SendBytes(socket, pending.data(), std::ssize(pending)) &&
             (pending.clear(), SendBytes(socket, data, size));
    }
    pending.append(static_cast<const char*>(data), size);
    return true;
  };
  const MessageHeader header = {tensors.size(), number ? 1U : 0U,
                                number.value_or(0)};
  bool sent = add(&header, sizeof header);
  for (const TensorRef& tensor : tensors) {
    const TensorHeader type = {tensor.dtype, tensor.shape};
    sent = sent && add(&type, sizeof type);
    if (tensor.dtype != DType::kString) {
      sent = sent && add(tensor.data, tensor.bytes());
      continue;
    }
    for (const std::string& text :
         absl::MakeSpan(reinterpret_cast<const std::string*>(tensor.data),
                        tensor.shape.elements())) {
      const size_t size = text.size();
      sent =
          sent && add(&size, sizeof size) && add(text.data(), std::ssize(text));
    }
  }
  return sent && SendBytes(socket, pending.data(), std::ssize(pending));
}

std::optional<Message> AwaitRequest(int socket) {
  // Processes that were forked later hold the other end too, so it may stay
  // open when the parent is killed.
  static const pid_t parent = getppid();
  constexpr int kMilliseconds = 500;
  for (pollfd watched = {socket, POLLIN, 0};
       poll(&watched, 1, kMilliseconds) <= 0;) {
    if (getppid() != parent) return std::nullopt;
  }
  return Receive(socket);
}

WorkerPool::WorkerPool(const std::vector<int>& sockets) : process_(getpid()) {
  for (const int socket : sockets)
    sockets_.push_back(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  idle_ = sockets_;
}

WorkerPool::~WorkerPool() {
  for (const int socket : sockets_) close(socket);
}

bool WorkerPool::inherited() const { return getpid() != process_; }

absl::StatusOr<Message> WorkerPool::Call(absl::Span<const TensorRef> tensors,
                                         std::optional<uint64_t> number) {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [this] { return !idle_.empty(); });
  const int socket = idle_.back();
  idle_.pop_back();
  lock.unlock();
  std::optional<Message> reply;
  const absl::Cleanup give_back = [&] {
    // What is left of a broken exchange must not pass for the next reply.
    if (!reply) shutdown(socket, SHUT_RDWR);
    lock.lock();
    idle_.push_back(socket);
    freed_.notify_one();
  };
  if (Send(socket, tensors, number)) reply = Receive(socket);
  if (reply) return *std::move(reply);
  return absl::UnavailableError(
      "a worker process has died; it may have crashed, or been killed for want "
      "of "
      "memory. To see a crash's traceback, leave out `processes`");
}

}  // namespace shapeline::python
