// What every subject needs to encode its buckets. Stored data may come from anywhere, so reading
// checks it and throws ArchiveError.
#pragma once

#include "daemon/series/archive.h"
#include "jvmtap/store/v1/store.pb.h"
#include "proto/tally.h"

namespace jvmtap::daemon {

inline void CheckStored(bool valid) {
  if (!valid) throw ArchiveError("a stored record is damaged");
}

template <typename Message>
Message ParseStored(std::string_view data) {
  Message message;
  CheckStored(message.ParseFromArray(data.data(), static_cast<int>(data.size())));
  return message;
}

inline Row ToRow(const google::protobuf::MessageLite& message, int64_t dictionary = 0) {
  return {0, 0, dictionary, message.SerializeAsString()};
}

// Takes the items of a repeated field in turn.
template <typename Field>
class Column {
 public:
  explicit Column(const Field& field) : field_(field) {}
  const auto& Next() {
    CheckStored(!empty());
    return field_.Get(next_++);
  }
  bool empty() const { return next_ == field_.size(); }

 private:
  const Field& field_;
  int next_ = 0;
};

void AppendTally(const Tally& tally, store::v1::Tallies& tallies);

class TallyReader {
 public:
  explicit TallyReader(const store::v1::Tallies& tallies)
      : integers_(tallies.integers()), reals_(tallies.reals()) {}
  Tally Next();

 private:
  Column<google::protobuf::RepeatedField<int64_t>> integers_;
  Column<google::protobuf::RepeatedField<double>> reals_;
};

}  // namespace jvmtap::daemon
