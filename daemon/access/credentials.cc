#include "daemon/access/credentials.h"

#include <openssl/sha.h>
#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "daemon/access/certificates.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kLargestFile = 1 << 20;

absl::StatusOr<std::string> ReadCredentialFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char chunk[4096]; file.read(chunk, sizeof(chunk)).gcount() > 0;) {
    text.append(chunk, file.gcount());
    if (text.size() > kLargestFile) return absl::OutOfRangeError(path + " is larger than 1 MB");
  }
  if (!file.eof()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  return text;
}

std::string Digest(const std::string& token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const uint8_t*>(token.data()), token.size(),
         reinterpret_cast<uint8_t*>(digest.data()));
  return digest;
}

// Adds the valid lines, and returns the first fault.
absl::Status ParseTokens(const std::string& path, absl::string_view text, Role role,
                         std::map<std::string, Caller>& tokens) {
  static const RE2 kLine(R"(([!-~]{16,})(?:[ \t]+([^[:cntrl:]]+))?)");
  absl::Status status;
  int number = 0;
  bool any = false;
  const std::string lines =
      absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"), {{"\r\n", "\n"}, {"\r", "\n"}});
  for (absl::string_view line : absl::StrSplit(lines, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line[0] == '#') continue;
    std::string token;
    std::string name;
    if (!RE2::FullMatch(std::string(line), kLine, &token, &name)) {
      status.Update(absl::InvalidArgumentError(absl::StrCat(
          path, " line ", number,
          " is not TOKEN [NAME] in UTF-8, with a token of 16 or more ASCII characters")));
      continue;
    }
    any = true;
    tokens[Digest(token)] = {role, name.empty()
                                       ? absl::StrCat("the token in ", path, " line ", number)
                                       : absl::StrCat("token ", name)};
  }
  if (!any) status.Update(absl::InvalidArgumentError(path + " holds no token"));
  return status;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Credentials>> Credentials::Load(CredentialOptions options) {
  std::unique_ptr<Credentials> credentials(new Credentials(std::move(options)));
  if (absl::Status status = credentials->ReadChanged(); !status.ok()) return status;
  return credentials;
}

void Credentials::Reload() {
  if (const absl::Status status = ReadChanged(); !status.ok())
    spdlog::error("{}", std::string(status.message()));
}

bool Credentials::Changed(std::initializer_list<std::string> paths) {
  bool changed = false;
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    const auto [known, is_new] = contents_.try_emplace(path);
    absl::StatusOr<std::string> text = ReadCredentialFile(path);
    if (text == known->second) continue;
    if (!is_new) spdlog::info("{} has changed; reading it again", path);
    known->second = std::move(text);
    changed = true;
  }
  return changed;
}

absl::Status Credentials::ReadChanged() {
  absl::Status status;
  if (Changed({options_.read_tokens, options_.admin_tokens})) status = ReadTokens();
  if (!Changed({options_.certificate, options_.key, options_.client_ca})) return status;
  for (const std::string& path : {options_.certificate, options_.key, options_.client_ca}) {
    if (!path.empty() && !contents_[path].ok()) return contents_[path].status();
  }
  absl::StatusOr<std::shared_ptr<SSL_CTX>> tls =
      MakeTlsContext(options_.certificate, options_.key, options_.client_ca);
  if (!tls.ok()) return tls.status();
  const absl::MutexLock lock(&mutex_);
  tls_ = *std::move(tls);
  return status;
}

absl::Status Credentials::ReadTokens() {
  absl::Status status;
  std::map<std::string, Caller> tokens;
  // A token that is in both files is an admin's.
  for (const auto& [path, role] : {std::pair(options_.read_tokens, Role::kReader),
                                   std::pair(options_.admin_tokens, Role::kAdmin)}) {
    if (path.empty()) continue;
    const absl::StatusOr<std::string>& text = contents_[path];
    status.Update(text.ok() ? ParseTokens(path, *text, role, tokens) : text.status());
  }
  const absl::MutexLock lock(&mutex_);
  tokens_ = std::move(tokens);
  return status;
}

absl::StatusOr<Caller> Credentials::Identify(const std::string& authorization,
                                             X509* certificate) const {
  if (!options_.requires_credential()) return Caller{Role::kReader, "anonymous"};
  std::optional<Caller> caller;
  if (certificate != nullptr) {
    const std::vector<std::string> names = NamesIn(certificate);
    const auto admin = std::ranges::find_first_of(names, options_.admin_clients);
    caller = admin != names.end()
                 ? Caller{Role::kAdmin, "certificate " + *admin}
                 : Caller{Role::kReader, "certificate " + (names.empty() ? "" : names.front())};
  }
  if (!authorization.empty()) {
    static const RE2 kBearer(R"((?i:bearer) +(\S+) *)");
    std::string token;
    if (!RE2::FullMatch(authorization, kBearer, &token))
      return absl::UnauthenticatedError("the authorization header is not 'Bearer TOKEN'");
    const absl::MutexLock lock(&mutex_);
    const auto found = tokens_.find(Digest(token));
    if (found == tokens_.end()) return absl::UnauthenticatedError("the daemon knows no such token");
    if (!caller || found->second.role >= caller->role) caller = found->second;
  }
  if (caller) return *caller;
  const bool takes_tokens = !options_.read_tokens.empty() || !options_.admin_tokens.empty();
  return absl::UnauthenticatedError(
      absl::StrCat("this daemon needs ", !takes_tokens ? "a client certificate"
                                         : options_.client_ca.empty()
                                             ? "a bearer token"
                                             : "a bearer token or a client certificate"));
}

std::shared_ptr<SSL_CTX> Credentials::tls() const {
  const absl::MutexLock lock(&mutex_);
  return tls_;
}

}  // namespace jvmtap::daemon
