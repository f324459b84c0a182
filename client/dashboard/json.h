// JSON for the page. It never holds "<", so it is also safe inside a script element.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

namespace jvmtap::dashboard {

// Throws std::runtime_error if the message has no JSON form.
std::string ToJson(const google::protobuf::Message& message);
std::string JsonString(const std::string& text);
std::string JsonStrings(const std::vector<std::string>& texts);

}  // namespace jvmtap::dashboard
