// Gets answers about locks that are larger than a page may be.
#pragma once

#include "client/client.h"
#include "jvmtap/v1/service.pb.h"

namespace jvmtap {

// As QueryLocks, but with all of the request's page_size rows, and all of one moment.
inline absl::StatusOr<v1::QueryLocksResponse> QueryAllLocks(const Client& client,
                                                            const v1::QueryLocksRequest& request) {
  absl::StatusOr<v1::QueryLocksResponse> reply = client.Call<v1::QueryLocksResponse>(request);
  // Over TCP, a page that would be cut is refused.
  if (reply.ok() ? reply->next_page_token().empty() ||
                       static_cast<uint32_t>(reply->rows_size()) >= request.page_size()
                 : !absl::IsResourceExhausted(reply.status()))
    return reply;
  v1::StreamLocksRequest whole;
  *whole.mutable_query() = request;
  if (reply.ok()) whole.mutable_query()->set_jvm(reply->jvm().id());
  reply.emplace();
  absl::Status status = client.Impatient().Stream<v1::StreamLocksResponse>(
      whole, [&](const v1::StreamLocksResponse& next) {
        reply->MergeFrom(next.part());
        return true;
      });
  if (!status.ok()) return status;
  return reply;
}

}  // namespace jvmtap
