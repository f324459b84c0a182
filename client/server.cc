#include "client/server.h"

#include <openssl/pem.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace jvmtap {
namespace {

absl::StatusOr<std::string> ReadText(const std::string& path) {
  constexpr std::streamsize kLimit = 1 << 20;
  std::string text(kLimit + 1, '\0');
  std::ifstream file(path);
  file.read(text.data(), kLimit + 1);
  if (file.gcount() > kLimit) return absl::InvalidArgumentError(path + " is larger than 1 MB");
  if (!file.eof()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  text.resize(file.gcount());
  if (text.find('\0') != std::string::npos)
    return absl::InvalidArgumentError(path + " is not UTF-8 text: save it as UTF-8");
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

// These two replace a path with what its file holds.
absl::Status ReadPem(std::string& path, const char* kind) {
  if (path.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> text = ReadText(path);
  if (!text.ok()) return text.status();
  if (!absl::StrContains(*text, absl::StrCat(kind, "-----")))
    return absl::InvalidArgumentError(absl::StrCat(path, " has no ", kind, " in PEM form"));
  path = *text;
  return absl::OkStatus();
}

absl::Status ReadToken(std::string& path) {
  if (path.empty()) return absl::OkStatus();
  const auto words = ReadFirstWords(path);
  if (!words.ok()) return words.status();
  const auto token = std::ranges::find_if_not(*words, &std::string::empty);
  if (token == words->end()) return absl::InvalidArgumentError(path + " has no token");
  if (!std::ranges::all_of(*token, absl::ascii_isgraph))
    return absl::InvalidArgumentError("the token in " + path + " is not printable ASCII");
  path = *token;
  return absl::OkStatus();
}

// gRPC would say only that it cannot connect.
bool KeyFitsCertificate(const Credentials& pem) {
  using Text = std::unique_ptr<BIO, decltype(&BIO_free)>;
  const Text certificate_text(BIO_new_mem_buf(pem.tls_cert.c_str(), -1), BIO_free);
  const Text key_text(BIO_new_mem_buf(pem.tls_key.c_str(), -1), BIO_free);
  char no_password = '\0';
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(certificate_text.get(), nullptr, nullptr, &no_password), X509_free);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(key_text.get(), nullptr, nullptr, &no_password), EVP_PKEY_free);
  return certificate && key && X509_check_private_key(certificate.get(), key.get()) == 1;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadFirstWords(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadText(path);
  if (!text.ok()) return text.status();
  std::vector<std::string> words;
  for (absl::string_view line :
       absl::StrSplit(absl::StrReplaceAll(*text, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n')) {
    line = absl::StripAsciiWhitespace(line);
    words.emplace_back(absl::StartsWith(line, "#") ? ""
                                                   : line.substr(0, line.find_first_of(" \t")));
  }
  return words;
}

absl::StatusOr<Credentials> ReadCredentials(Credentials paths) {
  if (paths.tls_cert.empty() != paths.tls_key.empty())
    return absl::InvalidArgumentError("a client certificate needs both --tls-cert and --tls-key");
  absl::Status status = ReadToken(paths.token);
  status.Update(ReadPem(paths.tls_ca, "CERTIFICATE"));
  status.Update(ReadPem(paths.tls_cert, "CERTIFICATE"));
  status.Update(ReadPem(paths.tls_key, "PRIVATE KEY"));
  if (!status.ok()) return status;
  if (!paths.tls_cert.empty() && !KeyFitsCertificate(paths)) {
    return absl::InvalidArgumentError(
        "--tls-cert and --tls-key do not belong together, or the key is encrypted");
  }
  return paths;
}

std::string Server::SocketPath() const {
  const bool is_socket = address.starts_with("unix:") || address.find('/') != std::string::npos;
  return is_socket ? std::string(absl::StripPrefix(address, "unix:")) : "";
}

std::string Server::Host() const {
  const std::string host = address.substr(0, address.rfind(':'));
  return std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
}

}  // namespace jvmtap
