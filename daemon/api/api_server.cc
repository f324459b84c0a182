#include "daemon/api/api_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/method_handler.h>

#include <deque>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "daemon/access/certificates.h"
#include "daemon/api/call_watch.h"
#include "daemon/api/doorway.h"
#include "daemon/api/grpc_stream.h"
#include "jvmtap/v1/service.pb.h"
#include "proto/services.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using grpc::ByteBuffer;

// Besides those of streams.
constexpr int kMaxThreads = 128;
constexpr size_t kMaxBufferBytes = 64 << 20;
constexpr uint32_t kLongestRemotePage = 10'000;

std::string ToString(const grpc::string_ref& text) { return {text.data(), text.size()}; }

// What a caller over TCP has shown.
struct Proof {
  explicit Proof(const grpc::ServerContext& context) {
    const auto& metadata = context.client_metadata();
    if (const auto header = metadata.find("authorization"); header != metadata.end())
      authorization = ToString(header->second);
    if (const auto auth = context.auth_context()) {
      for (const grpc::string_ref& pem : auth->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME))
        certificate = ParseCertificate(ToString(pem));
    }
  }

  std::string authorization;
  std::shared_ptr<X509> certificate;
};

// Shortens the pages that the request and its parts ask for. Tells whether it did so to its own.
bool ShortenPages(Message& request) {
  const google::protobuf::Reflection& fields = *request.GetReflection();
  std::vector<const FieldDescriptor*> present;
  fields.ListFields(request, &present);
  bool shortened = false;
  for (const FieldDescriptor* field : present) {
    if (field->message_type() != nullptr && !field->is_repeated()) {
      ShortenPages(*fields.MutableMessage(&request, field));
    } else if (field->name() == "page_size" &&
               fields.GetUInt32(request, field) > kLongestRemotePage) {
      fields.SetUInt32(&request, field, kLongestRemotePage);
      shortened = true;
    }
  }
  return shortened;
}

bool HasNextPage(const Message& reply) {
  const FieldDescriptor* token = reply.GetDescriptor()->FindFieldByName("next_page_token");
  return token != nullptr && reply.GetReflection()->HasField(reply, token);
}

// Serves the calls of one service by their descriptors, so that all pass the same checks.
class Service final : public grpc::Service {
 public:
  Service(const google::protobuf::ServiceDescriptor& service, const Credentials* credentials,
          const ApiServer::Backend& backend, OpenStreams& streams)
      : credentials_(credentials), backend_(backend), streams_(streams) {
    using grpc::internal::RpcMethod;
    using grpc::internal::RpcServiceMethod;
    using Unary = grpc::internal::RpcMethodHandler<Service, ByteBuffer, ByteBuffer>;
    using Streaming = grpc::internal::ServerStreamingHandler<Service, ByteBuffer, ByteBuffer>;
    for (int i = 0; i < service.method_count(); ++i) {
      const MethodDescriptor* method = service.method(i);
      const char* path = paths_.emplace_back(MethodPath(*method)).c_str();
      const auto serve = [method](Service* self, auto* context, auto* request, auto* out) {
        const absl::Status status = self->Serve(*method, *context, *request, *out);
        return grpc::Status(static_cast<grpc::StatusCode>(status.code()),
                            std::string(status.message()));
      };
      AddMethod(
          method->server_streaming()
              ? new RpcServiceMethod(path, RpcMethod::SERVER_STREAMING, new Streaming(serve, this))
              : new RpcServiceMethod(path, RpcMethod::NORMAL_RPC, new Unary(serve, this)));
    }
  }

 private:
  absl::StatusOr<Caller> Identify(const Proof& proof) const {
    if (credentials_ == nullptr) return Caller{Role::kAdmin, "a user of api.sock"};
    return credentials_->Identify(proof.authorization, proof.certificate.get());
  }

  template <typename Out>
  absl::Status Serve(const MethodDescriptor& method, grpc::ServerContext& context, ByteBuffer bytes,
                     Out& out) {
    const bool is_remote = credentials_ != nullptr;
    const Proof proof(context);
    const absl::StatusOr<Caller> caller = Identify(proof);
    const std::string peer = absl::StrReplaceAll(
        context.peer(), {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", "["}, {"%5D", "]"}});
    if (absl::Status status = backend_.gate.Admit(method, caller, peer, bytes.Length());
        !status.ok())
      return status;
    const std::unique_ptr<Message> request = NewMessage(method.input_type());
    if (!grpc::SerializationTraits<Message>::Deserialize(&bytes, request.get()).ok())
      return absl::InvalidArgumentError("the request is not a valid " + request->GetTypeName());
    const std::string name = is_remote ? absl::StrCat(caller->name, " at ", peer) : caller->name;
    // StreamLocks sends its page in parts, so that may have any length.
    const bool is_in_parts = method.input_type() == v1::StreamLocksRequest::descriptor();
    const bool shortened = is_remote && !is_in_parts && ShortenPages(*request);

    return backend_.gate.Pass(method, name, *request, [&] {
      if constexpr (std::is_same_v<Out, ByteBuffer>) {
        const std::unique_ptr<Message> reply = NewMessage(method.output_type());
        if (absl::Status status = backend_.calls.Call(*request, *reply); !status.ok())
          return status;
        if (!shortened || !HasNextPage(*reply)) return Encode(*reply, out);
        return absl::ResourceExhaustedError(
            absl::StrCat("over TCP a page has at most ", kLongestRemotePage,
                         " entries, and this one would have more: ask for fewer at a time"));
      } else {
        // A stream does not outlive the token that opened it.
        const auto allowed = [&] { return backend_.gate.Admit(method, Identify(proof), peer, 0); };
        return streams_.Run(context, out, name, allowed, [&](ReplyStream& replies) {
          return backend_.calls.Stream(*request, replies);
        });
      }
    });
  }

  const Credentials* const credentials_;
  const ApiServer::Backend backend_;
  OpenStreams& streams_;
  std::deque<std::string> paths_;
};

std::shared_ptr<grpc::ServerCredentials> TransportFor(const Credentials* credentials) {
  if (credentials == nullptr || !credentials->options().has_tls())
    return grpc::InsecureServerCredentials();
  namespace tls = grpc::experimental;
  const CredentialOptions& files = credentials->options();
  tls::TlsServerCredentialsOptions options(std::make_shared<tls::FileWatcherCertificateProvider>(
      files.key, files.certificate, files.client_ca, /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  if (!files.client_ca.empty()) {
    options.watch_root_certs();
    // Not required, because a token may do instead, and a health check needs neither.
    options.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return tls::TlsServerCredentials(options);
}

class Server final : public ApiServer {
 public:
  Server(std::unique_ptr<Doorway> doorway, const Credentials* credentials, const Backend& backend)
      : streams_(backend.streams),
        watch_(backend.streams.reply_time),
        doorway_(std::move(doorway)) {
    static std::once_flag once;
    std::call_once(once, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    grpc::ServerBuilder builder;
    for (const MethodDescriptor* method : ApiMethods()) {
      if (method->index() != 0) continue;
      builder.RegisterService(
          &services_.emplace_back(*method->service(), credentials, backend, streams_));
    }
    if (credentials != nullptr) {
      // A peer that has vanished must not keep a subscription on.
      builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000)
          .AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000)
          .AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0)
          .AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000)
          .AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 300'000)
          // So that a certificate is checked again. Calls in progress go on.
          .AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 3'600'000);
    }
    // A request is received before its caller is known. The margin lets the gate give the reason.
    const bool has_admins = credentials == nullptr || credentials->options().has_admins();
    builder.SetMaxReceiveMessageSize(has_admins ? Gate::kLargestImportBytes
                                                : 2 * Gate::kLargestRequestBytes);
    // gRPC would check that size before it inflates a request, and not after.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false)
        .SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false)
        .AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> watches;
    watches.push_back(watch_.NewFactory());
    builder.experimental().SetInterceptorCreators(std::move(watches));
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        TransportFor(credentials));
    const int threads = kMaxThreads + backend.streams.at_once;
    server_ =
        builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, threads)
            .SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(threads).Resize(kMaxBufferBytes))
            .BuildAndStart();
    if (!started()) return;
    for (const MethodDescriptor* method : ApiMethods())
      SetHealth(method->service()->full_name(), true);
    doorway_->Open([this](int listener, int connection) {
      Acceptor::NewConnectionParameters parameters{listener, connection, {}};
      acceptor_->HandleNewConnection(&parameters);
    });
  }

  ~Server() override {
    doorway_.reset();
    streams_.Stop();
    if (started())
      server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  }

  bool started() const { return server_ != nullptr; }
  int port() const override { return doorway_->port(); }
  void SetHealth(const std::string& name, bool serving) override {
    server_->GetHealthCheckService()->SetServingStatus(name, serving);
  }
  void CancelStalledCalls() override {
    streams_.CancelStalled();
    watch_.CancelOverdue();
  }

 private:
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

  OpenStreams streams_;
  CallWatch watch_;
  std::deque<Service> services_;
  std::unique_ptr<Doorway> doorway_;
  std::unique_ptr<Acceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ApiServer>> ApiServer::Start(const std::string& address,
                                                            const Credentials* credentials,
                                                            const Backend& backend) {
  absl::StatusOr<std::unique_ptr<Doorway>> doorway = Doorway::Bind(address);
  if (!doorway.ok()) return doorway.status();
  auto server = std::make_unique<Server>(*std::move(doorway), credentials, backend);
  if (!server->started()) return absl::UnavailableError("gRPC cannot serve on " + address);
  return server;
}

}  // namespace jvmtap::daemon
