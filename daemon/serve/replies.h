// Parts that several replies share.
#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "daemon/jvm/jvm.h"

namespace jvmtap::daemon {

template <typename Request>
size_t PageSize(const Request& request) {
  return request.page_size() == 0 ? 1000 : request.page_size();
}

// The part of `items` that the request asks for. Sets the reply's next_page_token.
template <typename T, typename Request, typename Reply>
absl::StatusOr<std::span<const T>> Page(const std::vector<T>& items, const Request& request,
                                        Reply& reply) {
  size_t first = 0;
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &first)) {
    return absl::InvalidArgumentError("page_token is not the next_page_token of a reply");
  }
  first = std::min(first, items.size());
  const size_t size = std::min(PageSize(request), items.size() - first);
  if (first + size < items.size()) reply.set_next_page_token(std::to_string(first + size));
  return std::span(items).subspan(first, size);
}

// How many items the pages up to the requested one take.
template <typename Request>
size_t PageEnd(const Request& request) {
  uint32_t first = 0;
  return (absl::SimpleAtoi(request.page_token(), &first) ? size_t{first} : 0) + PageSize(request);
}

// By the shell's rules.
bool MatchesAny(const google::protobuf::RepeatedPtrField<std::string>& globs,
                const std::string& name);

// These need the JVM's mutex.

v1::Feature DescribeFeature(const Jvm& jvm, wire::v1::Feature feature);

// Adds to `missing` those of `features` that do not work.
void AddMissing(const Jvm& jvm, std::initializer_list<wire::v1::Feature> features,
                google::protobuf::RepeatedPtrField<v1::Feature>& missing);

// "no `what` for NAME", with the agent's reason if it gave one and else that of `status`.
absl::Status NoData(const Jvm& jvm, const char* what, wire::v1::Feature feature,
                    const absl::Status& status);

// On the JVM's clock.
absl::StatusOr<Interval> ToInterval(const Jvm& jvm, const v1::TimeRange& range);
// The part of it for which the daemon has had the pauses.
Interval WithPauses(const Jvm& jvm, Interval interval);
v1::TimeRange ToRange(const Jvm& jvm, Interval interval);

}  // namespace jvmtap::daemon
