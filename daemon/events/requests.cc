#include "daemon/events/requests.h"

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxCallerBytes = 128;
constexpr size_t kMaxTargetBytes = 1000;

// Keeps the first fault.
class Checker {
 public:
  template <typename... Parts>
  void Require(bool holds, const Parts&... parts) {
    if (!holds) status_.Update(absl::InvalidArgumentError(absl::StrCat(parts...)));
  }

  Kinds Named(const google::protobuf::RepeatedPtrField<std::string>& names) {
    Kinds kinds = 0;
    for (const std::string& name : names) {
      const std::optional<Kind> kind = KindNamed(name);
      if (kind) {
        kinds |= Only(*kind);
      } else if (status_.ok()) {
        Require(false, "no kind of event is named '", name.size() > 64 ? "..." : name,
                "': there are ", NamesOf(kAllKinds));
      }
    }
    return kinds;
  }

  int64_t Span(const char* what, const google::protobuf::Duration& given, absl::Duration least,
               absl::Duration most) {
    const absl::Duration span = absl::Seconds(given.seconds()) + absl::Nanoseconds(given.nanos());
    Require(span >= least && span <= most, what, " must be from ", absl::FormatDuration(least),
            " to ", absl::FormatDuration(most));
    return absl::ToInt64Nanoseconds(span);
  }

  template <typename Request>
  int64_t Duration(const Request& request, absl::Duration otherwise, absl::Duration most) {
    return request.has_duration()
               ? Span("the duration", request.duration(), absl::Milliseconds(100), most)
               : absl::ToInt64Nanoseconds(otherwise);
  }

  std::string Caller(const std::string& given) {
    Require(given.size() <= kMaxCallerBytes, "the caller is longer than ", kMaxCallerBytes,
            " bytes");
    return given.empty() ? "a client" : given;
  }

  template <typename T>
  absl::StatusOr<T> Finish(T value) const {
    if (!status_.ok()) return status_;
    return value;
  }

 private:
  absl::Status status_;
};

}  // namespace

absl::StatusOr<DefaultsChange> ReadDefaultsChange(const v1::SetEventDefaultsRequest& request) {
  Checker check;
  DefaultsChange change;
  change.enable = check.Named(request.enable());
  change.disable = check.Named(request.disable());
  change.reset = check.Named(request.reset());
  const Kinds twice =
      (change.enable & change.disable) | ((change.enable | change.disable) & change.reset);
  const Kinds watches = (change.enable | change.disable) & kWatchKinds;
  check.Require((change.enable | change.disable | change.reset) != 0, "name a kind of event");
  check.Require(twice == 0, NamesOf(twice), " cannot be changed in two ways at once");
  check.Require(watches == 0, NamesOf(watches), " needs a field or method: use jvmtap watch");
  change.on_ns = check.Duration(request, absl::Hours(1), absl::Hours(24));
  if (request.has_duration()) change.off_ns = change.on_ns;
  change.caller = check.Caller(request.caller());
  return check.Finish(change);
}

absl::StatusOr<SubscriptionTerms> ReadTerms(const v1::SubscribeRequest& request,
                                            const std::string& peer) {
  Checker check;
  SubscriptionTerms terms;
  terms.kinds = check.Named(request.kinds());
  check.Require(terms.kinds != 0, "name a kind of event");
  terms.threads = request.threads();
  check.Require(terms.threads.size() <= kMaxThreadPatternBytes &&
                    terms.threads.find('\0') == std::string::npos,
                "a pattern for threads has at most ", kMaxThreadPatternBytes, " bytes, and no NUL");
  check.Require(terms.threads.empty() || (terms.kinds & ~kPerThreadKinds) == 0,
                NamesOf(terms.kinds & ~kPerThreadKinds),
                " can be on only for the whole JVM, not for some threads");
  terms.target = request.target();
  const bool is_watch = (terms.kinds & kWatchKinds) != 0;
  const size_t dot = terms.target.rfind('.');
  check.Require(is_watch || terms.target.empty(), "only ", NamesOf(kWatchKinds), " have a target");
  check.Require(
      !is_watch || (dot != std::string::npos && dot != 0 && !terms.target.ends_with('.') &&
                    terms.target.size() <= kMaxTargetBytes),
      "a watch needs a target such as com.shop.Cart.total, of at most ", kMaxTargetBytes,
      " bytes: see jvmtap watch --help");
  terms.threshold_ns =
      check.Span("the threshold", request.threshold(), absl::ZeroDuration(), absl::Hours(24));
  check.Require(terms.threshold_ns == 0 || (terms.kinds & kTimedKinds) != 0,
                "a threshold needs a kind that has a duration: ", NamesOf(kTimedKinds));
  terms.one_in = std::max(request.one_in(), 1U);
  terms.duration_ns = is_watch ? check.Duration(request, absl::Seconds(30), absl::Minutes(10))
                               : check.Duration(request, absl::Hours(1), absl::Hours(24));
  terms.caller = absl::StrCat(check.Caller(request.caller()), " via ", peer);
  return check.Finish(terms);
}

}  // namespace jvmtap::daemon
