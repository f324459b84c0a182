// The API's services, for code that treats all calls alike. Any thread may call.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <memory>
#include <string>
#include <vector>

namespace jvmtap {

// Every call of every service in jvmtap.v1.
const std::vector<const google::protobuf::MethodDescriptor*>& ApiMethods();
// The call that takes a request of this type, or null.
const google::protobuf::MethodDescriptor* MethodTaking(const google::protobuf::Descriptor* request);
// Such as "/jvmtap.v1.JvmtapService/ListJvms".
std::string MethodPath(const google::protobuf::MethodDescriptor& method);
// A call is a control call unless the schema says otherwise, so a new one is closed by default.
bool IsRead(const google::protobuf::MethodDescriptor& method);
std::unique_ptr<google::protobuf::Message> NewMessage(const google::protobuf::Descriptor* type);

}  // namespace jvmtap
