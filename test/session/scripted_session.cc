#include "test/session/scripted_session.h"

#include <google/protobuf/text_format.h>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

// In these, #1 to #9 are ids, $0 is the number of the second, and $1 the JVM's clock a little into
// it.

constexpr char kHelloFrame[] = R"(
hello { protocol_version: 1 agent_version: "1" pid: 7 labels: "zone:a" main: "app.Shop" java_major: 17
        features: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17] start_monotonic_ns: 1000000000000 }
definitions [{ id: #1 text: "Lapp/Shop;" }, { id: #2 text: "worker-1" },
             { id: #3 method { class_signature: #1 name: #2 } }, { id: #4 frame { method: #3 line: 9 } },
             { id: #5 stack { frames: [#4, #4] } }, { id: #6 thread_name { name: #2 } },
             { id: #7 lock_class { class_signature: #1 kind: 1 } },
             { id: #8 lock_class { class_signature: #1 kind: 2 } },
             { id: #9 lock_class { class_signature: #1 kind: 3 } }]
event_state { kinds [{ kind: 0 enabled: true }, { kind: 1 enabled: true }, { kind: 11 unavailable: "no" }] }
shortfalls { items { feature: 9 reason: "off" } })";

constexpr char kSecondFrame[] = R"(
observed: $00 shipped: $0 dropped_no_buffer: 1 completed_commands: $0
waits { start_ns: [$1, $1, $1] duration_ns: [200000000, 5000, 70000] thread: [3, 4, 5]
        thread_name: [#6, #6, #6] stack: [#5, #5, 0] lock_class: [#7, #8, #9] lock_hash: [1, 2, 3] }
open_waits { start_ns: [1000000000005, 1000000000005] duration_ns: [$000000000, $000000000] thread: [1, 2]
             thread_name: [#6, #6] stack: [#5, #5] lock_class: [#7, #7] lock_hash: [8, 9] }
owner_samples [
  { monotonic_ns: $1 lock_class: #7 lock_hash: 8 holding: 1 weight_ns: 1000 owner { thread: 2 name: #6 stack: #5 }
    waits { start_ns: 1000000000005 duration_ns: 9 thread: 1 thread_name: #6 stack: #5 lock_class: #7 lock_hash: 8 } },
  { monotonic_ns: $1 lock_class: #7 lock_hash: 9 holding: 1 weight_ns: 1000 owner { thread: 1 name: #6 stack: #5 }
    waits { start_ns: 1000000000005 duration_ns: 9 thread: 2 thread_name: #6 stack: #5 lock_class: #7 lock_hash: 9 }
    reentries { thread: 6 name: #6 stack: #5 } reentry_weight_ns: 1000 }]
threads { monotonic_ns: $1 items { party { thread: 1 name: #6 stack: #5 } state: 1025 cpu_ns: $0 lock_class: #7 lock_hash: 8 } }
single_events { kind: 11 weight: 1 start_ns: $1 thread: 1 thread_name: #6 stack: #5 subject: #1 }
event_losses { kind: 11 count: 2 }
statistics { name: "agent_memory_bytes" value: 4096 }
gauges [{ name: "heap.used_bytes" value: $0000000 }, { name: "heap.committed_bytes" value: 9000000 },
        { name: "heap.max_bytes" value: 9000000 }, { name: "buffers.direct.used_bytes" value: 4096 }]
reports [
  { name: "stat" text: "7 (java) S 5 7 7 0 -1 0 0 0 0 0 $02 $04 0 0 20 0 19 0 4242 0 0\n" },
  { name: "status" text: "NSpid:\t90\t7\nVmSize:\t90000 kB\nVmHWM:\t9000 kB\nVmRSS:\t$0000 kB\nRssAnon:\t900 kB\n" },
  { name: "limits" text: "Max open files   1024   4096   files\n" },
  { name: "cpu.stat" text: "nr_periods $00\nnr_throttled $0\nthrottled_usec $0000\n" },
  { name: "cpu.max" text: "50000 100000\n" }, { name: "memory.max" text: "9000000\n" },
  { name: "memory.current" text: "$0000000\n" },
  { name: "memory.stat" text: "anon 1\nactive_file 4096\ninactive_file 4096\n" },
  { name: "GC.heap_info" text: " Metaspace used 90K, committed 128K\n  class space used 9K, committed 64K\n" },
  { name: "Compiler.codecache" text: "CodeCache: size=900Kb used=$00Kb\nfull_count=0\n" }]
memory [
  { native_memory { monotonic_ns: $1 }
    layout { status: "\nVmRSS:\t$0000 kB\n" heap_bytes: 200000 code_bytes: 9000 arena_bytes: $00000 startup_bytes: 9000 }
    malloc_totals { arena_used_bytes: 60000 arena_free_bytes: 9000 block_bytes: 100 } },
  { allocations { task: 4 start_ns: 1000000000000 checked_ns: $1 interval_bytes: 512
                  sites { index: 1 stack: #5 class_signature: #1 samples: $0 allocated_bytes: $0000 live_bytes: 512 }
                  live_site: 1 live_bytes: 512 live_born_ms: 5 } },
  { allocations { task: 5 start_ns: 1000000000000 checked_ns: $1 end_ns: $1
                  sites { index: 2 library: "libz.so" function: "inflate" samples: 1 allocated_bytes: 9 } } }])";

constexpr char kSecondLog[] =
    R"(gc,age] GC($0) Desired survivor size 1 bytes, new threshold 2 (max threshold 15)
gc,age] GC($0) - age   1:       1000 bytes,       1000 total
gc,plab] GC($0) Old PLAB allocation: allocated: 9B, wasted: 8B, unused: 0B, used: 80B, undo waste: 0B
gc,phases] GC($0)     Object Copy (ms):  Min: 0.1, Avg: 0.2
gc,phases,task] GC($0)    0.1 - 0,3
gc,heap] GC($0) Humongous regions: $0->1
gc,heap] GC($0) Tenured: 10K(99K)->20K(99K)
gc] GC($0) Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) 2.500ms
safepoint] Safepoint "G1CollectForAllocation", Time since last: 1 ns, Reaching safepoint: 1000 ns, Total: 2600000 ns
gc,summary] 1 15 900 500 0
gc] Trigger: Free (12M) is below minimum threshold (13M)
gc] GC(9$0) Major Collection (Warmup)
gc,phases] GC(9$0) Y: Pause Mark Start 0.020ms
gc] GC(9$0) Major Collection (Warmup) 30M(9%)->10M(3%) 0.1s
gc] GC(8$0) Pause Full (System.gc()) 30M->10M(64M) 9.000ms
safepoint] Entering safepoint region: RevokeBias
safepoint] Total time for which threads were stopped: 0.0002000 seconds, Stopping threads took: 0.0000100 seconds)";

constexpr char kNmtSummary[] = R"(Native Memory Tracking:
Total: reserved=900KB, committed=30$0KB
-   Java Heap (reserved=800KB, committed=200KB)
              (mmap: reserved=800KB, committed=200KB, at peak)
-      Thread (reserved=100KB, committed=10$0KB)
              (threads #9)
              (stack: reserved=10KB, committed=10KB)
              (malloc=50KB #30) (peak=70KB #41)
              (arena=40KB #6) (at peak)
)";

constexpr char kNmtDetail[] = R"(   1:   20   480  java.lang.String (java.base)
Virtual memory map:
[0x10000 - 0x90000] reserved 512KB for Java Heap from
    [0x7f10] reserve()+0x10
    [0x10000 - 0x18000] committed 32KB
Details:
[0x7f30] grow()+0x1
    (malloc=9KB type=Thread #2)
[0x7f10] reserve()+0x10
    (reserved=512KB, committed=32KB Type=Java Heap)
)";

// Each has its unit and variability, and a number rises by this much a second.
constexpr char kPerfCounters[] =
    "sun.os.hrt.frequency 6 1 1000000000,sun.os.hrt.ticks 3 2 1000000000,"
    "java.rt.vmArgs 5 1 -Xmx9m,sun.rt.javaCommand 5 1 app.Shop,sun.rt.safepoints 4 2 2,"
    "sun.rt.safepointTime 3 2 900,sun.rt.safepointSyncTime 3 2 90,sun.rt.applicationTime 3 2 9000,"
    "java.cls.loadedClasses 4 2 1,java.threads.live 1 3 1,sun.gc.cause 5 3 G1,"
    "sun.gc.collector.0.invocations 4 2 1,sun.gc.collector.0.time 3 2 900,"
    "sun.gc.collector.1.name 5 1 G1,sun.gc.collector.1.time 3 2 9,"
    "sun.gc.generation.0.space.0.used 2 3 900,sun.gc.generation.0.space.2.used 2 3 90,"
    "sun.gc.generation.1.space.0.used 2 3 900,sun.gc.generation.0.agetable.bytes.01 2 3 90";

template <typename Number>
std::string BytesOfNumber(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string PerfRegion(int second) {
  std::string entries;
  uint32_t count = 0;
  for (const absl::string_view counter : absl::StrSplit(kPerfCounters, ',')) {
    std::vector<std::string> parts = absl::StrSplit(counter, ' ');
    const bool is_text = parts[1] == "5";
    const std::string value =
        is_text ? parts[3].append(16, '\0').substr(0, 16)
                : BytesOfNumber(std::stoll(parts[3]) * (parts[2] == "1" ? 1 : second));
    parts[0].resize(44);
    for (const uint32_t word : {64 + value.size(), size_t{20}, is_text ? value.size() : 0})
      entries += BytesOfNumber(word);
    entries += {is_text ? 'B' : 'J', '\1', static_cast<char>(std::stoi(parts[1])),
                static_cast<char>(std::stoi(parts[2]))};
    absl::StrAppend(&entries, BytesOfNumber<uint32_t>(64), parts[0], value);
    ++count;
  }
  return absl::StrCat("\xca\xfe\xc0\xc0\1\2", std::string(18, '\0'), BytesOfNumber<uint32_t>(32),
                      BytesOfNumber(count), entries);
}

wire::v1::AgentFrame FrameAt(int64_t uptime_ns, std::string text) {
  for (int index = 1; index <= 9; ++index)
    absl::StrReplaceAll(
        {{absl::StrCat("#", index), absl::StrCat((1 << wire::v1::LIMIT_ID_INDEX_BITS) + index)}},
        &text);
  wire::v1::AgentFrame frame;
  if (!google::protobuf::TextFormat::ParseFromString(text, &frame))
    throw std::invalid_argument(text);
  frame.set_monotonic_ns(kStartNs + uptime_ns);
  frame.set_wall_ns(kWallStartSeconds * kSecondNs + uptime_ns);
  return frame;
}

}  // namespace

wire::v1::AgentFrame ScriptedHello() { return FrameAt(0, kHelloFrame); }

wire::v1::AgentFrame ScriptedSecond(int second) {
  const int64_t time_ns = kStartNs + second * kSecondNs + 100 * kMs;
  wire::v1::AgentFrame frame =
      FrameAt(second * kSecondNs + 900 * kMs, absl::Substitute(kSecondFrame, second, time_ns));
  frame.set_perf_data(PerfRegion(second));
  frame.mutable_memory(0)->mutable_native_memory()->set_summary(
      absl::Substitute(kNmtSummary, second));
  const std::string log = absl::Substitute(kSecondLog, second);
  for (const absl::string_view line : absl::StrSplit(log, '\n'))
    absl::StrAppend(frame.mutable_log(), "[", time_ns, "ns][", line, "\n");
  return frame;
}

std::string ScriptedNmtDetail() { return absl::Substitute(kNmtSummary, 0) + kNmtDetail; }

}  // namespace jvmtap::daemon
