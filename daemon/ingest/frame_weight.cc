#include "daemon/ingest/frame_weight.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format.h>

#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kDecodedMessageBytes = 128;
constexpr size_t kDecodedStringBytes = 48;
constexpr size_t kDecodedNumberBytes = 16;

// Each level is a message of the schema, none of which contains itself.
void AddWeight(std::string_view bytes, const google::protobuf::Descriptor& type, size_t enough,
               FrameWeight& total) {
  using google::protobuf::internal::WireFormat;
  using google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  size_t& weight = total.bytes;
  weight += kDecodedMessageBytes;
  for (uint32_t tag = 0; weight <= enough && (tag = input.ReadTag()) != 0;) {
    const WireFormatLite::WireType encoding = WireFormatLite::GetTagWireType(tag);
    const google::protobuf::FieldDescriptor* field =
        type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    uint32_t length = 0;
    if (encoding != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      // The protocol has no groups, and the decoder would keep each as a set of unknown fields.
      if (encoding == WireFormatLite::WIRETYPE_START_GROUP) weight = enough + 1;
      if (weight > enough || !WireFormatLite::SkipField(&input, tag)) break;
      const bool is_in_place = field != nullptr && !field->is_repeated() &&
                               encoding == WireFormat::WireTypeForField(field);
      weight += is_in_place ? 0 : kDecodedNumberBytes;
      continue;
    }
    if (!input.ReadVarint32(&length)) break;
    const std::string_view content = bytes.substr(input.CurrentPosition(), length);
    input.Skip(static_cast<int>(content.size()));
    if (field != nullptr && field->message_type() != nullptr) {
      AddWeight(content, *field->message_type(), enough, total);
    } else {
      const bool has_varints =
          field != nullptr &&
          WireFormat::WireTypeForFieldType(field->type()) == WireFormatLite::WIRETYPE_VARINT;
      weight += kDecodedStringBytes + content.size() * (has_varints ? kDecodedNumberBytes : 1);
    }
  }
  if (&type == wire::v1::Definition::descriptor()) total.defining_bytes += bytes.size();
}

}  // namespace

FrameWeight WeighFrame(std::string_view frame, size_t enough) {
  FrameWeight total;
  AddWeight(frame, *wire::v1::AgentFrame::descriptor(), enough, total);
  return total;
}

}  // namespace jvmtap::daemon
