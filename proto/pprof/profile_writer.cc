#include "proto/pprof/profile_writer.h"

#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/time_util.h>

#include <protozero/pbf_writer.hpp>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/lambda_names.h"

namespace jvmtap::pprof {
namespace {

using protozero::pbf_writer;

// Field numbers of perftools.profiles.Profile and its parts.
constexpr uint32_t kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5,
                   kStringTable = 6, kTimeNanos = 9, kDurationNanos = 10, kPeriodType = 11,
                   kPeriod = 12, kComment = 13;
constexpr uint32_t kId = 1;
constexpr uint32_t kTypeName = 1, kTypeUnit = 2;
constexpr uint32_t kSampleLocations = 1, kSampleValues = 2, kSampleLabel = 3;
constexpr uint32_t kLabelKey = 1, kLabelText = 2;
constexpr uint32_t kMappingHasFunctions = 7, kMappingHasLines = 9;
constexpr uint32_t kLocationMapping = 2, kLocationLine = 4;
constexpr uint32_t kLineFunction = 1, kLineNumber = 2;
constexpr uint32_t kFunctionName = 2;

constexpr uint64_t kOnlyMapping = 1;

}  // namespace

ProfileWriter::ProfileWriter(std::initializer_list<Pair> types, Pair period_type, int64_t period) {
  StringIndex("");
  for (const Pair& type : types) AddValueType(kSampleType, type);
  AddValueType(kPeriodType, period_type);
  pbf_writer profile(profile_);
  profile.add_int64(kPeriod, period);
  // It tells readers not to look for a program to take symbols from.
  pbf_writer mapping(profile, kMapping);
  mapping.add_uint64(kId, kOnlyMapping);
  mapping.add_bool(kMappingHasFunctions, true);
  mapping.add_bool(kMappingHasLines, true);
}

void ProfileWriter::AddValueType(uint32_t field, Pair type) {
  const int64_t name = StringIndex(type.first);
  const int64_t unit = StringIndex(type.second);
  pbf_writer profile(profile_);
  pbf_writer value_type(profile, field);
  value_type.add_int64(kTypeName, name);
  value_type.add_int64(kTypeUnit, unit);
}

void ProfileWriter::SetRange(const v1::TimeRange& range) {
  using google::protobuf::util::TimeUtil;
  pbf_writer profile(profile_);
  profile.add_int64(kTimeNanos, TimeUtil::TimestampToNanoseconds(range.since()));
  profile.add_int64(kDurationNanos, TimeUtil::DurationToNanoseconds(range.until() - range.since()));
}

void ProfileWriter::AddComment(std::string_view text) {
  const int64_t index = StringIndex(text);
  pbf_writer(profile_).add_int64(kComment, index);
}

int64_t ProfileWriter::StringIndex(std::string_view text) {
  const auto [entry, is_new] = strings_.try_emplace(std::string(text), strings_.size());
  if (is_new) pbf_writer(profile_).add_string(kStringTable, entry->first);
  return entry->second;
}

uint64_t ProfileWriter::LocationId(std::string_view function, uint32_t line) {
  const int64_t name = StringIndex(function);
  pbf_writer profile(profile_);
  const auto [known, is_new_function] = functions_.try_emplace(name, functions_.size() + 1);
  if (is_new_function) {
    pbf_writer out(profile, kFunction);
    out.add_uint64(kId, known->second);
    out.add_int64(kFunctionName, name);
  }
  const auto [location, is_new] =
      locations_.try_emplace(std::pair(known->second, line), locations_.size() + 1);
  if (is_new) {
    pbf_writer out(profile, kLocation);
    out.add_uint64(kId, location->second);
    out.add_uint64(kLocationMapping, kOnlyMapping);
    pbf_writer place(out, kLocationLine);
    place.add_uint64(kLineFunction, known->second);
    place.add_int64(kLineNumber, line);
  }
  return location->second;
}

void ProfileWriter::AddSample(const v1::Stack& stack, std::string_view placeholder,
                              std::initializer_list<int64_t> values, std::span<const Pair> labels) {
  std::vector<uint64_t> locations;
  for (const v1::Frame& frame : stack.frames()) {
    const char* dot = frame.class_name().empty() ? "" : ".";
    locations.push_back(LocationId(
        absl::StrCat(WithoutLambdaSuffix(frame.class_name()), dot, frame.method()), frame.line()));
  }
  if (locations.empty()) locations.push_back(LocationId(placeholder, 0));
  if (stack.truncated()) locations.push_back(LocationId("[truncated]", 0));

  // Apart, because a label's strings go into the profile meanwhile.
  std::string bytes;
  pbf_writer sample(bytes);
  sample.add_packed_uint64(kSampleLocations, locations.begin(), locations.end());
  sample.add_packed_int64(kSampleValues, values.begin(), values.end());
  for (const auto& [key, text] : labels) {
    if (text.empty()) continue;
    pbf_writer label(sample, kSampleLabel);
    label.add_int64(kLabelKey, StringIndex(key));
    label.add_int64(kLabelText, StringIndex(text));
  }
  pbf_writer(profile_).add_message(kSample, bytes);
}

std::string ProfileWriter::Finish() const {
  namespace io = google::protobuf::io;
  std::string compressed;
  {
    io::StringOutputStream bytes(&compressed);
    io::GzipOutputStream gzip(&bytes);
    io::CodedOutputStream(&gzip).WriteString(profile_);
  }
  return compressed;
}

}  // namespace jvmtap::pprof
