#include <google/protobuf/descriptor.pb.h>

#include <csignal>
#include <future>

#include "daemon/http/endpoints.h"
#include "jvmtap/v1/service.pb.h"
#include "proto/services.h"
#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {
namespace {

using absl::StatusCode;
using google::protobuf::MethodDescriptor;

constexpr char kReaderToken[] = "reader-0123456789abcdef";
constexpr char kAdminToken[] = "admin-0123456789abcdef";

// An authority, certificates that it has signed, and tokens.
class Keys {
 public:
  Keys() {
    Issue("ca", {});
    Issue("other-ca", {});
    Sign("daemon", "ca", "DNS:localhost,IP:127.0.0.1");
    Sign("dashboard", "ca", "DNS:dashboard.test");
    Sign("oncall", "ca", "URI:spiffe://test/oncall");
    Sign("forged", "other-ca", "URI:spiffe://test/oncall");
    ReplaceFile(Path("readers"), std::string(kReaderToken) + "\n");
    ReplaceFile(Path("admins"),
                "\xEF\xBB\xBF# On call\r\n\r\n" + std::string(kAdminToken) + "  pager  \r\n");
  }

  void Sign(const std::string& name, const std::string& ca, const std::string& names) const {
    Issue(name, {"-CA", Path(ca + ".pem"), "-CAkey", Path(ca + ".key"), "-addext",
                 "subjectAltName=" + names, "-addext", "basicConstraints=CA:FALSE"});
  }
  std::string Path(const std::string& file) const { return dir_.path() + "/" + file; }
  Words DaemonFlags() const {
    return {"--listen",          "127.0.0.1:0",      "--http",
            "127.0.0.1:0",       "--tls-cert",       Path("daemon.pem"),
            "--tls-key",         Path("daemon.key"), "--tls-client-ca",
            Path("ca.pem"),      "--admin-client",   "spiffe://test/oncall",
            "--read-token-file", Path("readers"),    "--admin-token-file",
            Path("admins")};
  }
  Credentials Token(const std::string& token, const std::string& ca = "ca") const {
    return {.token = token, .tls_ca = ReadFile(Path(ca + ".pem"))};
  }
  Credentials Certificate(const std::string& name) const {
    return {.tls_ca = ReadFile(Path("ca.pem")),
            .tls_cert = ReadFile(Path(name + ".pem")),
            .tls_key = ReadFile(Path(name + ".key"))};
  }

 private:
  void Issue(const std::string& name, const Words& options) const {
    OutputOf(Join({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                   "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-keyout",
                   Path(name + ".key"), "-out", Path(name + ".pem")},
                  options));
  }

  ScratchDirectory dir_;
};

// With an empty request; a stream is left after its first reply.
absl::Status Try(const Client& client, const MethodDescriptor& method) {
  const auto request = NewMessage(method.input_type());
  const auto reply = NewMessage(method.output_type());
  return method.server_streaming() ? client.Stream(*request, *reply, [] { return false; })
                                   : client.Call(*request, *reply);
}

absl::Status List(const Client& client) {
  return client.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).status();
}

// Keeps a stream open on a thread of its own, and returns once that has had a reply.
std::future<absl::Status> HoldStream(const Client& client) {
  v1::WatchRequest request;
  request.mutable_jvms();
  const auto opened = std::make_shared<std::atomic<bool>>();
  auto status = std::async(std::launch::async, [=] {
    return client.Stream<v1::WatchResponse>(request, [&](const auto&) { return *opened = true; });
  });
  Eventually("the stream", [&] { return opened->load(); });
  return status;
}

class Remote : public ::testing::Test {
 protected:
  Client As(const Credentials& credentials) {
    return Client(Server{AddressOf(rig, "the API"), credentials});
  }
  void Restart(const Words& flags) {
    rig.StopDaemon(SIGTERM);
    rig.StartDaemon(flags);
  }

  const Jdk jdk = Jdks().back();
  Keys keys;
  Rig rig{keys.DaemonFlags()};
};

TEST_F(Remote, EveryCallChecksItsCaller) {
  // What the daemon says it serves must be what is walked.
  if (const char* grpcurl = std::getenv("JVMTAP_GRPCURL")) {
    std::set<std::string> walked = {"grpc.health.v1.Health",
                                    "grpc.reflection.v1alpha.ServerReflection"};
    for (const MethodDescriptor* method : ApiMethods())
      walked.insert(method->service()->full_name());
    const std::set<std::string> served = absl::StrSplit(
        OutputOf({grpcurl, "-cacert", keys.Path("ca.pem"), AddressOf(rig, "the API"), "list"}),
        '\n', absl::SkipEmpty());
    EXPECT_EQ(served, walked);
  }
  int control_calls = 0;
  for (const MethodDescriptor* method : ApiMethods()) {
    SCOPED_TRACE(method->full_name());
    const bool is_read =
        method->options().idempotency_level() == google::protobuf::MethodOptions::NO_SIDE_EFFECTS;
    control_calls += is_read ? 0 : 1;
    const absl::Status local = Try(rig.client(), *method);
    EXPECT_THAT(local.code(),
                Not(::testing::AnyOf(StatusCode::kUnimplemented, StatusCode::kUnavailable,
                                     StatusCode::kPermissionDenied, StatusCode::kUnauthenticated)));
    EXPECT_EQ(Try(As(keys.Token("")), *method).code(), StatusCode::kUnauthenticated);
    EXPECT_EQ(Try(As(keys.Token("wrong-0123456789abcdef")), *method).code(),
              StatusCode::kUnauthenticated);
    EXPECT_THAT(Try(As(keys.Certificate("forged")), *method).code(),
                ::testing::AnyOf(StatusCode::kUnavailable, StatusCode::kUnauthenticated));
    for (const Credentials& reader : {keys.Token(kReaderToken), keys.Certificate("dashboard")})
      EXPECT_EQ(Try(As(reader), *method).code(),
                is_read ? local.code() : StatusCode::kPermissionDenied);
    for (const Credentials& admin : {keys.Token(kAdminToken), keys.Certificate("oncall")})
      EXPECT_EQ(Try(As(admin), *method).code(), local.code());
    for (const char* caller :
         {"token pager at 127.0.0.1:", "certificate spiffe://test/oncall at 127.0.0.1:"}) {
      EXPECT_EQ(
          absl::StrContains(rig.daemon().err(), "control call " + method->name() + " by " + caller),
          !is_read);
    }
  }
  EXPECT_GE(control_calls, 5);
  EXPECT_THAT(rig.daemon().err(), Not(HasSubstr("0123456789abcdef")));
  EXPECT_FALSE(List(As({.token = kAdminToken})).ok()) << "without TLS";
}

TEST_F(Remote, TakesUpNewTokensAndCertificates) {
  auto stream = HoldStream(As(keys.Token(kReaderToken)));
  const std::string fresh = "fresh-0123456789abcdef";
  ReplaceFile(keys.Path("readers"), "short\n" + fresh + "\n");
  EXPECT_EQ(stream.get().code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(List(As(keys.Token(kReaderToken))).code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(List(As(keys.Token(fresh))), absl::OkStatus());
  Eventually("the complaint",
             [&] { return absl::StrContains(rig.daemon().err(), "readers line 1 is not TOKEN"); });

  // A rotation that has stopped half way is reported, and mending it is enough.
  keys.Sign("next", "other-ca", "IP:127.0.0.1");
  ReplaceFile(keys.Path("daemon.pem"), ReadFile(keys.Path("next.pem")));
  Eventually("the complaint", [&] {
    return absl::StrContains(rig.daemon().err(), "is not the unencrypted PEM key of");
  });
  ReplaceFile(keys.Path("daemon.key"), ReadFile(keys.Path("next.key")));
  Eventually("the new certificate", [&] {
    return List(As(keys.Token(fresh, "other-ca"))).ok() &&
           Get("https://" + AddressOf(rig, "HTTP") + "/healthz",
               {"--cacert", keys.Path("other-ca.pem")})
                   .status == 200;
  });
  EXPECT_FALSE(List(As(keys.Token(fresh))).ok());
}

TEST_F(Remote, LimitsHaveClearStatuses) {
  Restart(Join(keys.DaemonFlags(),
               {"--max-streams", "1", "--max-stream-time", "2s", "--max-pauses-per-minute", "2"}));
  const Client admin = As(keys.Token(kAdminToken));
  auto stream = HoldStream(admin);
  const MethodDescriptor& watch = *MethodTaking(v1::WatchRequest::descriptor());
  EXPECT_THAT(Try(admin, watch).ToString(), HasSubstr("RESOURCE_EXHAUSTED: 1 streams are open"));
  EXPECT_EQ(Try(rig.client(), watch), absl::OkStatus());

  v1::GetStatusRequest large;
  large.set_jvm(std::string(70'000, 'x'));
  EXPECT_THAT(admin.Call<v1::GetStatusResponse>(large).status().ToString(),
              HasSubstr("takes at most 65536"));

  const auto jvm = StartScraped(rig, jdk);
  rig.Settled();
  v1::RefreshThreadsRequest dump;
  dump.set_dump(true);
  EXPECT_TRUE(admin.Call<v1::RefreshThreadsResponse>(dump).ok());
  dump.set_jvm("Scraped");
  EXPECT_TRUE(rig.client().Call<v1::RefreshThreadsResponse>(dump).ok());
  dump.set_jvm(std::to_string(jvm->pid()));
  const absl::Status third = admin.Call<v1::RefreshThreadsResponse>(dump).status();
  EXPECT_TRUE(absl::IsResourceExhausted(third)) << third;
  EXPECT_THAT(third.ToString(), HasSubstr("try again in"));
  dump.set_dump(false);
  EXPECT_TRUE(admin.Call<v1::RefreshThreadsResponse>(dump).ok());

  const absl::Status ending = stream.get();
  EXPECT_TRUE(absl::IsResourceExhausted(ending)) << ending;
  EXPECT_THAT(ending.ToString(), HasSubstr("--max-stream-time"));
}

TEST_F(Remote, ProfilesNeedACredentialAndMetricsDoNot) {
  const auto jvm = StartScraped(rig, jdk);
  rig.Settled();
  const std::string url = "https://" + AddressOf(rig, "HTTP") + "/debug/pprof/mutex";
  const auto get = [&](const Words& options) {
    return Get(url, Join({"--cacert", keys.Path("ca.pem")}, options)).status;
  };
  const auto certificate = [&](const std::string& name) {
    return Words{"--cert", keys.Path(name + ".pem"), "--key", keys.Path(name + ".key")};
  };
  EXPECT_EQ(get({}), 401);
  EXPECT_EQ(get({"--oauth2-bearer", "wrong-0123456789abcdef"}), 401);
  EXPECT_EQ(get({"--oauth2-bearer", kReaderToken}), 200);
  EXPECT_EQ(get(certificate("dashboard")), 200);
  EXPECT_EQ(get(certificate("forged")), 0);
  for (const char* path : {"/metrics", "/healthz", "/readyz"})
    EXPECT_EQ(Get(UrlOf(rig, path)).status, 200);
}

// Without a socket, so that nothing listens beyond loopback.
TEST_F(Remote, ProfilesOffLoopbackNeedTlsAndACredentialOrTrust) {
  const auto status = [&](bool has_tokens, bool over_tls, bool trust_network) {
    daemon::CredentialOptions files;
    files.read_tokens = has_tokens ? keys.Path("readers") : "";
    const auto credentials = daemon::Credentials::Load(files);
    const daemon::Calls calls;
    daemon::Endpoints endpoints(calls, **credentials, {false, trust_network, {}},
                                [] { return std::nullopt; });
    return endpoints
        .Answer(
            {"/debug/pprof/unknown", "localhost", std::string("Bearer ") + kReaderToken, over_tls})
        .status;
  };
  constexpr unsigned kAdmitted = 404;
  EXPECT_EQ(status(false, false, false), 403);
  EXPECT_EQ(status(false, true, false), 403);
  EXPECT_EQ(status(true, false, false), 403);
  EXPECT_EQ(status(true, true, false), kAdmitted);
  EXPECT_EQ(status(false, false, true), kAdmitted);
}

// The directory is taken, so a daemon whose flags are accepted stops before it listens.
TEST_F(Remote, UnsafeOrUnusableSettingsAreRefused) {
  const auto outcome = [&](const Words& flags) {
    const Outcome ended =
        RunToEnd(Join({Installed("bin/jvmtapd"), "--dir", rig.dir()}, flags), {kNoDiscovery});
    return std::to_string(ended.exit_status) + " " + ended.err;
  };
  const auto is = [](const char* status, const char* text) {
    return ::testing::AllOf(::testing::StartsWith(status), HasSubstr(text));
  };
  const Words open = {"--listen", "0.0.0.0:0"};
  const Words tls = {"--tls-cert", keys.Path("daemon.pem"), "--tls-key", keys.Path("daemon.key")};
  const Words tokens = {"--read-token-file", keys.Path("readers")};
  EXPECT_THAT(outcome(Join(open, tls)), is("2", "not loopback"));
  EXPECT_THAT(outcome(Join(open, tokens)), is("2", "not loopback"));
  EXPECT_THAT(outcome(Join(open, Join(tls, tokens))), is("1", "another daemon"));
  EXPECT_THAT(outcome(Join(open, {"--trust-network"})), is("1", "another daemon"));
  EXPECT_THAT(outcome({"--tls-client-ca", keys.Path("ca.pem")}), is("2", "--tls-cert"));
  EXPECT_THAT(outcome({"--http", "9000"}), is("2", "HOST:PORT"));
  EXPECT_THAT(outcome({"--max-memory", "5M"}), is("2", "32M"));
  EXPECT_THAT(outcome({"--read-token-file", keys.Path("absent")}), is("1", "No such file"));
  EXPECT_THAT(outcome({"--tls-cert", keys.Path("daemon.pem"), "--tls-key", keys.Path("ca.key")}),
              is("1", "ca.key is not"));
}

TEST_F(Remote, NoOutputHoldsASecretOfTheCommandLine) {
  const auto jvm =
      rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "-Ddb.password=hunter2 hunter2",
                     "-XX:OnError=mail hunter2", "Idle", "--key", "hunter2"});
  jvm->Await("ready");
  rig.Settled();
  std::string all = Get(UrlOf(rig, "/metrics")).body;
  for (const MethodDescriptor* method : ApiMethods()) {
    if (!IsRead(*method) || method->server_streaming()) continue;
    const auto reply = NewMessage(method->output_type());
    if (rig.client().Call(*NewMessage(method->input_type()), *reply).ok())
      all += reply->SerializeAsString();
  }
  EXPECT_TRUE(absl::StrContains(all, "-Ddb.password=***"));
  EXPECT_FALSE(absl::StrContains(all + rig.daemon().err(), "hunter2"));
}

// The first block of code in a language after the manual's heading about Python.
std::string ExampleIn(const std::string& language) {
  std::string code;
  RE2::PartialMatch(ReadFile("docs/remote.md"),
                    "(?s)## From Python.*?```" + language + "\n(.*?)```", &code);
  return code;
}

TEST_F(Remote, PythonFollowsTheManual) {
  const auto jvm = StartScraped(rig, jdk, {}, "name=shop");
  Tell(*jvm, "contend 50");
  const int64_t waited_ns = rig.Locks({}, OfClass("Scraped$Ledger")).total().total_ns();
  std::filesystem::create_directory_symlink(std::filesystem::absolute("proto"), keys.Path("proto"));
  ReplaceFile(keys.Path("token"), std::string(kReaderToken) + "\n");
  ReplaceFile(keys.Path("example.py"), ExampleIn("python"));
  OutputOf({"env", "-C", keys.Path(""), "sh", "-ec", ExampleIn("sh")});
  Process python({"env", "-C", keys.Path(""), "/usr/bin/python3", "-u", "example.py",
                  AddressOf(rig, "the API")});
  EXPECT_NEAR(std::stod(python.Await("Scraped$Ledger")), waited_ns / 1e9, 0.001);
  EXPECT_EQ(python.AwaitNumber("deadlocks:"), 0);
  Tell(*jvm, "deadlock");
  Eventually("the deadlock", [&] { return python.AwaitNumber("deadlocks:") == 1; });
}

}  // namespace
}  // namespace jvmtap::rig
