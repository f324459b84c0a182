// The API's calls by the type of their request, free of gRPC. All are added before any is made;
// then any thread may call.
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <map>
#include <stdexcept>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace jvmtap::daemon {

// Where a streaming call puts its replies. Only the call's own thread uses it.
class ReplyStream {
 public:
  virtual ~ReplyStream() = default;
  // These return false once the client has gone or the daemon is stopping; the call then returns.
  // Blocks while the client does not read.
  virtual bool Write(const google::protobuf::Message& reply) = 0;
  virtual bool Sleep(absl::Duration time) = 0;
  // Who is calling, for people.
  virtual std::string caller() const = 0;
};

class Calls {
 public:
  using Message = google::protobuf::Message;

  // `answer` is absl::Status(const Request&, Reply&).
  template <typename Request, typename Reply, typename Answer>
  void Add(const Answer& answer) {
    unary_[Request::descriptor()] = [answer](const Message& request, Message& reply) {
      return answer(static_cast<const Request&>(request), dynamic_cast<Reply&>(reply));
    };
  }
  // `answer` is absl::Status(const Request&, ReplyStream&).
  template <typename Request, typename Answer>
  void AddStreaming(const Answer& answer) {
    streaming_[Request::descriptor()] = [answer](const Message& request, ReplyStream& replies) {
      return answer(static_cast<const Request&>(request), replies);
    };
  }

  absl::Status Call(const Message& request, Message& reply) const {
    return Make(unary_, request, reply);
  }
  template <typename Reply>
  absl::StatusOr<Reply> Call(const Message& request) const {
    Reply reply;
    if (absl::Status status = Call(request, reply); !status.ok()) return status;
    return reply;
  }
  absl::Status Stream(const Message& request, ReplyStream& replies) const {
    return Make(streaming_, request, replies);
  }

 private:
  template <typename Out>
  using Table = std::map<const google::protobuf::Descriptor*,
                         std::function<absl::Status(const Message&, Out&)>>;

  template <typename Out>
  static absl::Status Make(const Table<Out>& table, const Message& request, Out& out) {
    const auto found = table.find(request.GetDescriptor());
    if (found == table.end())
      return absl::UnimplementedError("no call takes " + request.GetTypeName());
    try {
      return found->second(request, out);
    } catch (const std::runtime_error& error) {
      // Only the history throws.
      return absl::DataLossError(std::string("the history cannot be read: ") + error.what());
    }
  }

  Table<Message> unary_;
  Table<ReplyStream> streaming_;
};

}  // namespace jvmtap::daemon
