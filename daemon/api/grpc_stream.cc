#include "daemon/api/grpc_stream.h"

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {

absl::Status Encode(const google::protobuf::Message& message, grpc::ByteBuffer& bytes) {
  bool owned = false;
  return grpc::SerializationTraits<google::protobuf::Message>::Serialize(message, &bytes, &owned)
                 .ok()
             ? absl::OkStatus()
             : absl::InternalError("the reply cannot be encoded");
}

class GrpcStream final : public ReplyStream {
 public:
  GrpcStream(OpenStreams& all, grpc::ServerContext& context,
             grpc::ServerWriter<grpc::ByteBuffer>& writer, const std::string& caller,
             const std::function<absl::Status()>& allowed)
      : all_(all), context_(context), writer_(writer), caller_(caller), allowed_(allowed) {}

  bool Write(const google::protobuf::Message& reply) override {
    grpc::ByteBuffer bytes;
    ending_.Update(Encode(reply, bytes));
    if (!IsOpen()) return false;
    writing_since_ = std::chrono::steady_clock::now();
    writing_ = true;
    const bool written = writer_.Write(bytes);
    writing_ = false;
    return written;
  }
  bool Sleep(absl::Duration time) override {
    // In steps, because the synchronous API tells of a cancellation only when asked.
    constexpr absl::Duration kStep = absl::Milliseconds(500);
    for (; time > absl::ZeroDuration() && IsOpen(); time -= kStep)
      all_.stopping_.WaitForNotificationWithTimeout(std::min(time, kStep));
    return IsOpen();
  }
  std::string caller() const override { return caller_; }

  // OK unless the daemon ended the stream.
  const absl::Status& ending() const { return ending_; }
  // Any thread may call.
  void CancelIfStalled() {
    // Twice in a row, so that a client which still reads gets the status that says why.
    if (std::exchange(was_overdue_, writing_ && !Verdict().ok()) && was_overdue_)
      context_.TryCancel();
  }
  // Tells whether it did. Any thread may call.
  bool CancelIfUnread() {
    if (!writing_ || absl::FromChrono(std::chrono::steady_clock::now() - writing_since_.load()) <
                         all_.limits_.reply_time)
      return false;
    context_.TryCancel();
    return true;
  }

 private:
  absl::Status Verdict() const {
    if (all_.stopping_.HasBeenNotified()) return absl::UnavailableError("the daemon is stopping");
    if (absl::FromChrono(std::chrono::steady_clock::now() - start_) > all_.limits_.longest) {
      return absl::ResourceExhaustedError(absl::StrCat("a stream lasts at most ",
                                                       absl::FormatDuration(all_.limits_.longest),
                                                       " (--max-stream-time): open it again"));
    }
    return allowed_();
  }
  bool IsOpen() {
    if (context_.IsCancelled()) return false;
    ending_.Update(Verdict());
    return ending_.ok();
  }

  OpenStreams& all_;
  grpc::ServerContext& context_;
  grpc::ServerWriter<grpc::ByteBuffer>& writer_;
  const std::string& caller_;
  const std::function<absl::Status()>& allowed_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  absl::Status ending_;
  std::atomic<bool> writing_ = false;
  std::atomic<std::chrono::steady_clock::time_point> writing_since_;
  bool was_overdue_ = false;
};

absl::Status OpenStreams::Run(grpc::ServerContext& context,
                              grpc::ServerWriter<grpc::ByteBuffer>& writer,
                              const std::string& caller,
                              const std::function<absl::Status()>& allowed,
                              const std::function<absl::Status(ReplyStream&)>& answer) {
  GrpcStream stream(*this, context, writer, caller, allowed);
  {
    const absl::MutexLock lock(&mutex_);
    if (std::ssize(open_) >= limits_.at_once) {
      const auto unread = std::ranges::find_if(open_, &GrpcStream::CancelIfUnread);
      if (unread != open_.end()) open_.erase(unread);
    }
    if (std::ssize(open_) >= limits_.at_once) {
      return absl::ResourceExhaustedError(absl::StrCat(
          open_.size(), " streams are open, which is the limit (--max-streams): close one first"));
    }
    open_.insert(&stream);
  }
  const absl::Status status = answer(stream);
  const absl::MutexLock lock(&mutex_);
  open_.erase(&stream);
  return stream.ending().ok() ? status : stream.ending();
}

void OpenStreams::CancelStalled() {
  const absl::MutexLock lock(&mutex_);
  for (GrpcStream* stream : open_) stream->CancelIfStalled();
}

}  // namespace jvmtap::daemon
