// The test server's blocking sockets on loopback, with or without TLS.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>

namespace shapeline::testing {

class Socket {
 public:
  Socket(int descriptor, SSL_CTX* tls);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // Both are false once the connection has ended. Read appends.
  bool Read(std::string& bytes);
  bool Write(std::string_view bytes);
  // Ends the connection, from any thread.
  void Shutdown() const;

 private:
  int descriptor_;
  SSL* tls_ = nullptr;
};

class Listener {
 public:
  // See TestServerOptions::certificate_for.
  explicit Listener(const std::string& certificate_for);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int port() const { return port_; }
  const std::string& certificate() const { return certificate_; }

  // Null after Shutdown.
  std::unique_ptr<Socket> Accept();
  void Shutdown() const;

 private:
  void MakeCertificate(const std::string& subject);

  int descriptor_;
  int port_ = 0;
  SSL_CTX* tls_ = nullptr;
  std::string certificate_;
};

}  // namespace shapeline::testing
