#include "proto/services.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>

#include "jvmtap/v1/events.pb.h"
#include "jvmtap/v1/memory.pb.h"
#include "jvmtap/v1/service.pb.h"

namespace jvmtap {

using google::protobuf::Descriptor;
using google::protobuf::MethodDescriptor;

const std::vector<const MethodDescriptor*>& ApiMethods() {
  static const auto* const methods = [] {
    auto* all = new std::vector<const MethodDescriptor*>;
    // One message from each file that has a service.
    for (const Descriptor* message :
         {v1::WatchRequest::descriptor(), v1::GetMemoryRequest::descriptor(),
          v1::ListEventKindsRequest::descriptor()}) {
      const google::protobuf::FileDescriptor& file = *message->file();
      for (int service = 0; service < file.service_count(); ++service) {
        for (int i = 0; i < file.service(service)->method_count(); ++i)
          all->push_back(file.service(service)->method(i));
      }
    }
    return all;
  }();
  return *methods;
}

const MethodDescriptor* MethodTaking(const Descriptor* request) {
  const auto found = std::ranges::find(ApiMethods(), request, &MethodDescriptor::input_type);
  return found != ApiMethods().end() ? *found : nullptr;
}

std::string MethodPath(const MethodDescriptor& method) {
  return "/" + method.service()->full_name() + "/" + method.name();
}

bool IsRead(const MethodDescriptor& method) {
  return method.options().idempotency_level() == google::protobuf::MethodOptions::NO_SIDE_EFFECTS;
}

std::unique_ptr<google::protobuf::Message> NewMessage(const Descriptor* type) {
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

}  // namespace jvmtap
