#include "tests/storage/test_server_socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace shapeline::testing {

Socket::Socket(int descriptor, SSL_CTX* tls) : descriptor_(descriptor) {
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  if (tls == nullptr) return;
  tls_ = SSL_new(tls);
  SSL_set_fd(tls_, descriptor_);
  SSL_set_accept_state(tls_);
}

Socket::~Socket() {
  SSL_free(tls_);
  Shutdown();  // A forked child may hold the descriptor too.
  close(descriptor_);
}

bool Socket::Read(std::string& bytes) {
  char buffer[4096];
  const ssize_t got = tls_ != nullptr
                          ? SSL_read(tls_, buffer, sizeof(buffer))
                          : read(descriptor_, buffer, sizeof(buffer));
  if (got > 0) bytes.append(buffer, got);
  return got > 0;
}

bool Socket::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        tls_ != nullptr
            ? SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()))
            : write(descriptor_, bytes.data(), bytes.size());
    if (sent <= 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

void Socket::Shutdown() const { shutdown(descriptor_, SHUT_RDWR); }

Listener::Listener(const std::string& certificate_for)
    : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(descriptor_, generic, size) != 0 || listen(descriptor_, 1024) != 0 ||
      getsockname(descriptor_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  }
  port_ = ntohs(address.sin_port);
  if (!certificate_for.empty()) MakeCertificate(certificate_for);
}

Listener::~Listener() {
  SSL_CTX_free(tls_);
  close(descriptor_);
}

void Listener::MakeCertificate(const std::string& subject) {
  EVP_PKEY* const key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  X509* const certificate = X509_new();
  X509_set_version(certificate, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 86400);
  X509_set_pubkey(certificate, key);
  const std::string common_name = "Test server " + std::to_string(port_);
  X509_NAME* const name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(
      name, "CN", MBSTRING_ASC,
      reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  X509_EXTENSION* const names = X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_subject_alt_name, subject.c_str());
  X509_add_ext(certificate, names, -1);
  X509_sign(certificate, key, EVP_sha256());

  tls_ = SSL_CTX_new(TLS_server_method());
  SSL_CTX_use_certificate(tls_, certificate);
  SSL_CTX_use_PrivateKey(tls_, key);
  BIO* const pem = BIO_new(BIO_s_mem());
  PEM_write_bio_X509(pem, certificate);
  certificate_.resize(BIO_ctrl_pending(pem));
  BIO_read(pem, certificate_.data(), static_cast<int>(certificate_.size()));

  BIO_free(pem);
  X509_EXTENSION_free(names);
  X509_free(certificate);
  EVP_PKEY_free(key);
}

std::unique_ptr<Socket> Listener::Accept() {
  while (true) {
    const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
    if (accepted >= 0) return std::make_unique<Socket>(accepted, tls_);
    if (errno == EINVAL) return nullptr;
  }
}

void Listener::Shutdown() const { shutdown(descriptor_, SHUT_RDWR); }

}  // namespace shapeline::testing
