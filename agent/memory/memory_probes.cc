#include "agent/memory/memory_probes.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <stdexcept>
#include <utility>

#include "agent/jvm/references.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kAnswerPartBytes = 128 << 10;
constexpr size_t kMaxErrands = 64;

}  // namespace

MemoryProbes::MemoryProbes(JavaVM* vm, jvmtiEnv* jvmti, Trace& trace, StackRecorder& stacks,
                           const Internals& internals, int java_major, Mailbox& mailbox)
    : vm_(vm),
      jvmti_(jvmti),
      trace_(trace),
      internals_(internals),
      mailbox_(mailbox),
      pools_(jvmti, internals.management, java_major, mailbox),
      tracking_(internals.management, java_major),
      resident_(landmarks_),
      heap_(vm, trace, stacks, java_major, mailbox),
      malloc_(vm, jvmti, stacks, landmarks_, mailbox),
      worker_(bell_, trace, [this](JNIEnv* jni) { return Work(jni); }) {}

void MemoryProbes::Start(JNIEnv* jni, bool at_jvm_start) {
  // Wherever the management table may be used, so may other internals.
  landmarks_.why_not = internals_.management.why_not;
  if (Local<jthread> current(jni);
      landmarks_.why_not.empty() && jvmti_->GetCurrentThread(current.out()) == JVMTI_ERROR_NONE) {
    try {
      const VmStructs structs(vm_);
      landmarks_.value.emplace(structs, JavaThreadLayout(structs, jni, current.get()), jni);
    } catch (const std::runtime_error& error) {
      landmarks_.why_not = error.what();
    }
  }
  if (at_jvm_start) resident_.NoteJvmStart();
  mailbox_.SetShortfall(fields::Feature::FEATURE_RESIDENT_MEMORY, landmarks_.why_not);
  mailbox_.SetShortfall(fields::Feature::FEATURE_NATIVE_ALLOCATIONS, landmarks_.why_not);
  mailbox_.SetShortfall(fields::Feature::FEATURE_HEAP_ALLOCATIONS, heap_.why_not());
  worker_.Start(jvmti_, jni, "jvmtap memory");
}

void MemoryProbes::Poll(JNIEnv* /*jni*/) {
  const std::pair state(mailbox_.connection(), trace_.switches.everywhere.load());
  if (std::exchange(announced_, state) != state) bell_.Ring();
  for (Command& command : mailbox_.TakeCommands(fields::Command::COMMAND_READ_NATIVE_MEMORY)) {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() + done_.size() < kMaxErrands) waiting_.push_back({std::move(command)});
    bell_.Ring();
  }
}

int64_t MemoryProbes::Work(JNIEnv* jni) {
  const bool wanted = mailbox_.Wanted(fields::Feature::FEATURE_NATIVE_MEMORY);
  if (const uint64_t connection = mailbox_.connection();
      std::exchange(connection_, connection) != connection || !wanted) {
    heap_.Drop(jni);
    malloc_.Drop(jni);
    resident_.Forget();
    reading_due_ns_ = 0;
  }
  for (std::unique_lock lock(mutex_); !waiting_.empty();) {
    Errand errand = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    if (errand.command.connection == mailbox_.connection()) CarryOut(jni, errand);
    lock.lock();
    done_.push_back(std::move(errand));
    trace_.sender_bell.Ring();
  }
  if (wanted && NowNs() >= reading_due_ns_) Read(jni, false);
  Switches& switches = trace_.switches;
  const int64_t heap_due_ns = heap_.Poll(jni, wanted && switches.Everywhere(Kind::kHeapAllocation));
  const int64_t malloc_due_ns =
      malloc_.Poll(jni, wanted && switches.Everywhere(Kind::kNativeAllocation));
  mailbox_.SetSwitchedOff(fields::Feature::FEATURE_HEAP_ALLOCATIONS, heap_.refusal());
  mailbox_.SetSwitchedOff(fields::Feature::FEATURE_NATIVE_ALLOCATIONS, malloc_.refusal());
  switches.SetCommanded(Kind::kHeapAllocation, heap_.commanded());
  switches.SetCommanded(Kind::kNativeAllocation, malloc_.commanded());
  return wanted ? std::min({reading_due_ns_, heap_due_ns, malloc_due_ns}) : Doorbell::kForever;
}

void MemoryProbes::CarryOut(JNIEnv* jni, Errand& errand) {
  namespace tasks = fields::MemoryTask;
  uint32_t task = 0;
  for (protozero::pbf_reader request(errand.command.argument); request.next();) {
    if (request.tag_and_type() ==
        protozero::tag_and_type(fields::MemoryRequest::task, protozero::pbf_wire_type::varint)) {
      task = request.get_uint32();
    } else if (request.tag_and_type() ==
               protozero::tag_and_type(fields::MemoryRequest::token,
                                       protozero::pbf_wire_type::varint)) {
      errand.token = request.get_uint64();
    } else {
      request.skip();
    }
  }
  if (task == tasks::MEMORY_TASK_UNSPECIFIED) {
    Read(jni, true);
  } else if (task == tasks::MEMORY_TASK_DETAIL) {
    errand.output = tracking_.ReadDetail(jni);
  } else if (task == tasks::MEMORY_TASK_LIVE_CLASSES || task == tasks::MEMORY_TASK_ALL_CLASSES) {
    errand.output = tracking_.CountClasses(jni, task == tasks::MEMORY_TASK_ALL_CLASSES);
  } else if (task == tasks::MEMORY_TASK_SAMPLE_HEAP || task == tasks::MEMORY_TASK_SAMPLE_NATIVE) {
    AllocationSampler& sampler =
        task == tasks::MEMORY_TASK_SAMPLE_HEAP ? static_cast<AllocationSampler&>(heap_) : malloc_;
    errand.output.refusal = sampler.Command(jni, errand.command.seconds * kSecondNs);
  } else {
    errand.output.refusal = "this JVM's agent is too old for that: restart it with a newer one";
  }
}

// The daemon sets the JVM's own figures against the resident pages, so they go in one frame.
void MemoryProbes::Read(JNIEnv* jni, bool on_command) {
  reading_due_ns_ = NowNs() + kSecondNs;
  const bool switched_on = trace_.switches.Everywhere(Kind::kNativeMemory);
  mailbox_.SetSwitchedOff(
      fields::Feature::FEATURE_RESIDENT_MEMORY,
      switched_on ? "" : "that is turned off: turn it on with jvmtap events enable native-memory");
  if (!switched_on && !on_command) return;
  FrameBuilder frame;
  // Where each report takes heap for good, there are only as many as the JVM's growth calls for.
  const Management* management = internals_.management.get();
  const bool is_rationed = management != nullptr && management->keeps_garbage();
  const bool with_reports = on_command || (is_rationed && resident_.PassesMark());
  if (with_reports || (!is_rationed && tracking_.IsDue()))
    mailbox_.SetShortfall(fields::Feature::FEATURE_NATIVE_MEMORY,
                          tracking_.ReadSummary(jni, frame));
  if (with_reports || resident_.IsDue()) {
    pools_.Read(jni, with_reports, frame);
    mailbox_.SetShortfall(fields::Feature::FEATURE_RESIDENT_MEMORY,
                          resident_.Read(on_command, worker_.stopping(), frame));
  }
  mailbox_.Post(frame.bytes());
}

void MemoryProbes::AddTo(FrameBuilder& frame, bool /*is_tick*/) {
  const std::lock_guard lock(mutex_);
  std::erase_if(done_, [&](const Errand& errand) {
    return errand.command.connection != mailbox_.connection();
  });
  if (done_.empty()) return;
  Errand& errand = done_.front();
  std::string_view part = std::string_view(errand.output.text).substr(errand.sent_bytes);
  part = part.substr(0, std::min(part.find('\n', kAnswerPartBytes), 2 * kAnswerPartBytes));
  errand.sent_bytes += part.size();
  FrameBuilder answer;
  protozero::pbf_writer writer = answer.writer();
  writer.add_uint64(fields::MemoryAnswer::token, errand.token);
  writer.add_bytes(fields::MemoryAnswer::text, part.data(), part.size());
  writer.add_bytes(fields::MemoryAnswer::refusal, errand.output.refusal);
  FrameBuilder memory;
  memory.AddMessage(fields::MemoryFields::answer, answer);
  frame.AddMessage(fields::AgentFrame::memory, memory);
  if (errand.sent_bytes == errand.output.text.size()) {
    // That goes in a later frame, behind all that the worker has posted.
    mailbox_.Complete({errand.command});
    done_.pop_front();
  }
  trace_.sender_bell.Ring();
}

}  // namespace jvmtap::agent
