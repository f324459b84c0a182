#include "client/cli/stat_columns.h"

#include <google/protobuf/util/time_util.h>

#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace jvmtap::cli {
namespace {

enum class Form : uint8_t { kCount, kKilobytes, kSeconds, kShortSeconds, kPercent, kText };

struct Column {
  Form form;
  // They are summed; for a percentage they are the part and the whole.
  std::vector<std::string> counters;
};

// After a colon comes what tells a column from another of the same heading.
const std::map<std::string, const char*> kOptions = {
    {"class", "Loaded Bytes:loaded Unloaded Bytes:unloaded Time:class"},
    {"compiler", "Compiled Failed Invalid Time:compiler FailedType FailedMethod"},
    {"gc", "S0C S1C S0U S1U EC EU OC OU MC MU CCSC CCSU YGC YGCT FGC FGCT CGC CGCT GCT"},
    {"gccapacity",
     "NGCMN NGCMX NGC S0C S1C EC OGCMN OGCMX OGC OC MCMN MCMX MC CCSMN CCSMX CCSC YGC FGC CGC"},
    {"gccause", "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT LGCC GCC"},
    {"gcmetacapacity", "MCMN MCMX MC CCSMN CCSMX CCSC YGC FGC FGCT CGC CGCT GCT"},
    {"gcnew", "S0C S1C S0U S1U TT MTT DSS EC EU YGC YGCT"},
    {"gcnewcapacity", "NGCMN NGCMX NGC S0CMX S0C S1CMX S1C ECMX EC YGC FGC CGC"},
    {"gcold", "MC MU CCSC CCSU OC OU YGC FGC FGCT CGC CGCT GCT"},
    {"gcoldcapacity", "OGCMN OGCMX OGC OC YGC FGC FGCT CGC CGCT GCT"},
    {"gcutil", "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT"},
    {"printcompilation", "Compiled Size Type Method"}};

std::map<std::string, Column> MakeColumns() {
  std::map<std::string, Column> columns = {
      {"Loaded", {Form::kCount, {"java.cls.loadedClasses", "java.cls.sharedLoadedClasses"}}},
      {"Bytes:loaded", {Form::kKilobytes, {"sun.cls.loadedBytes", "sun.cls.sharedLoadedBytes"}}},
      {"Unloaded", {Form::kCount, {"java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"}}},
      {"Bytes:unloaded",
       {Form::kKilobytes, {"sun.cls.unloadedBytes", "sun.cls.sharedUnloadedBytes"}}},
      {"Time:class", {Form::kShortSeconds, {"sun.cls.time"}}},
      {"Compiled", {Form::kCount, {"sun.ci.totalCompiles"}}},
      {"Failed", {Form::kCount, {"sun.ci.totalBailouts"}}},
      {"Invalid", {Form::kCount, {"sun.ci.totalInvalidates"}}},
      {"Time:compiler", {Form::kShortSeconds, {"java.ci.totalTime"}}},
      {"FailedType", {Form::kCount, {"sun.ci.lastFailedType"}}},
      {"FailedMethod", {Form::kText, {"sun.ci.lastFailedMethod"}}},
      {"Size", {Form::kCount, {"sun.ci.lastSize"}}},
      {"Type", {Form::kCount, {"sun.ci.lastType"}}},
      {"Method", {Form::kText, {"sun.ci.lastMethod"}}},
      {"TT", {Form::kCount, {"sun.gc.policy.tenuringThreshold"}}},
      {"MTT", {Form::kCount, {"sun.gc.policy.maxTenuringThreshold"}}},
      {"DSS", {Form::kKilobytes, {"sun.gc.policy.desiredSurvivorSize"}}},
      {"LGCC", {Form::kText, {"sun.gc.lastCause"}}},
      {"GCC", {Form::kText, {"sun.gc.cause"}}},
      {"GCT", {Form::kSeconds, {}}}};
  const std::pair<std::string, std::string> areas[] = {{"E", "generation.0.space.0"},
                                                       {"S0", "generation.0.space.1"},
                                                       {"S1", "generation.0.space.2"},
                                                       {"O", "generation.1.space.0"},
                                                       {"NG", "generation.0"},
                                                       {"OG", "generation.1"},
                                                       {"M", "metaspace"},
                                                       {"CCS", "compressedclassspace"}};
  for (const auto& [name, path] : areas) {
    const std::string prefix = "sun.gc." + path;
    const std::string limits = name == "CCS" ? name : name + "C";
    columns[name] = {Form::kPercent, {prefix + ".used", prefix + ".capacity"}};
    columns[name + "C"] = {Form::kKilobytes, {prefix + ".capacity"}};
    columns[name + "U"] = {Form::kKilobytes, {prefix + ".used"}};
    columns[limits + "MN"] = {Form::kKilobytes, {prefix + ".minCapacity"}};
    columns[limits + "MX"] = {Form::kKilobytes, {prefix + ".maxCapacity"}};
  }
  int number = 0;
  for (const std::string name : {"YGC", "FGC", "CGC"}) {
    const std::string prefix = "sun.gc.collector." + std::to_string(number++);
    columns[name] = {Form::kCount, {prefix + ".invocations"}};
    columns[name + "T"] = {Form::kSeconds, {prefix + ".time"}};
    columns["GCT"].counters.push_back(prefix + ".time");
  }
  return columns;
}

const v1::Counter* Find(const v1::GetCountersResponse& reply, const std::string& name) {
  const auto found = std::ranges::find(reply.counters(), name, &v1::Counter::name);
  return found != reply.counters().end() ? &*found : nullptr;
}

StatCell Compute(const std::string& name, const Column& column,
                 const v1::GetCountersResponse& reply) {
  StatCell cell{name.substr(0, name.find(':')), "-", column.form == Form::kText, 20};
  if (cell.is_text) {
    if (const v1::Counter* counter = Find(reply, column.counters[0])) cell.value = counter->text();
    return cell;
  }
  std::vector<double> numbers;
  double sum = 0;
  for (const std::string& counter_name : column.counters) {
    const v1::Counter* counter = Find(reply, counter_name);
    // The total time is of whichever collectors there are.
    numbers.push_back(
        counter == nullptr
            ? (name == "GCT" ? 0 : NAN)
            : static_cast<double>(counter->has_ns() ? counter->ns() : counter->number()));
    sum += numbers.back();
  }
  const auto set = [&](double value, int decimals, size_t width) {
    if (std::isfinite(value)) cell.value = absl::StrFormat("%.*f", decimals, value);
    cell.width = width;
  };
  if (column.form == Form::kCount) set(sum, 0, 6);
  if (column.form == Form::kKilobytes) set(sum / 1024, 1, 10);
  if (column.form == Form::kSeconds) set(sum / 1e9, 3, 8);
  if (column.form == Form::kShortSeconds) set(sum / 1e9, 2, 8);
  if (column.form == Form::kPercent) set((1 - (numbers[1] - numbers[0]) / numbers[1]) * 100, 2, 6);
  return cell;
}

}  // namespace

std::vector<std::string> StatOptions() {
  std::vector<std::string> names;
  names.reserve(kOptions.size());
  for (const auto& [name, columns] : kOptions) names.push_back(name);
  return names;
}

std::vector<StatCell> StatRow(const std::string& option, bool with_timestamp,
                              const v1::GetCountersResponse& reply) {
  static const std::map<std::string, Column> kColumns = MakeColumns();
  std::vector<StatCell> row;
  if (with_timestamp) {
    // Not from sun.os.hrt.ticks, which JDK 25 lacks.
    const auto uptime_ns = static_cast<double>(
        google::protobuf::util::TimeUtil::DurationToNanoseconds(reply.jvm().uptime()));
    row.push_back({"Timestamp", absl::StrFormat("%.1f", uptime_ns / 1e9), false, 9});
  }
  for (const std::string& name :
       std::vector<std::string>(absl::StrSplit(kOptions.at(option), ' '))) {
    if (reply.jvm().java_major() < 11 && name.starts_with("CGC")) continue;
    row.push_back(Compute(name, kColumns.at(name), reply));
  }
  return row;
}

}  // namespace jvmtap::cli
