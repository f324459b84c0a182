#include "daemon/contention/stack_meaning.h"

#include <re2/re2.h>

#include <algorithm>

namespace jvmtap::daemon {
namespace {

bool FrameIs(const Interned<Frame>& frame, const RE2& pattern) {
  return RE2::FullMatch(*frame->method->class_name + "." + *frame->method->name, pattern);
}

// The frames from the first that is not part of how a thread blocks.
std::span<const Interned<Frame>> BelowBlocking(const Stack& stack) {
  static const RE2 kBlocking(
      R"(.*\.misc\.Unsafe\.park|java\.lang\.Object\.wait0?|java\.util\.concurrent\.locks\..*|)"
      R"(java\.lang\.(VirtualThread|System\$\d+)\.(park|yield).*|jdk\.internal\.(misc\.VirtualThreads|vm\.Continuation)\..*|)"
      R"(java\.util\.concurrent\.ForkJoinPool\.(unmanaged|managed|compensated)Block|java\.util\.concurrent\..*Node\.block)");
  return {std::ranges::find_if_not(stack.frames,
                                   [](const auto& frame) { return FrameIs(frame, kBlocking); }),
          stack.frames.end()};
}

}  // namespace

bool IsIdleAtLock(const Stack& stack) {
  // Jetty's reserved threads, and any server's spare acceptors and receivers.
  static const RE2 kWaitsItsTurn(
      R"(.*\$ReservedThread\.waitForTask|sun\.nio\.ch\.(ServerSocketChannel|NioSocket)Impl\.accept|)"
      R"(sun\.nio\.ch\.DatagramChannelImpl\.(receive|blockingReceive)|java\.net\.DatagramSocket\.receive)");
  // Every new stack is asked about, and few have these names.
  const auto near_top = std::span(stack.frames).first(std::min<size_t>(stack.frames.size(), 10));
  if (std::ranges::none_of(near_top, [](const Interned<Frame>& frame) {
        const std::string& name = *frame->method->name;
        return name == "accept" || name == "waitForTask" || name.ends_with("eceive");
      }))
    return false;
  const auto frames = BelowBlocking(stack);
  const auto caller = std::ranges::find_if(frames, [](const Interned<Frame>& frame) {
    return *frame->method->class_name != "java.util.concurrent.Semaphore";
  });
  return caller != frames.end() && FrameIs(*caller, kWaitsItsTurn);
}

bool IsIdleWorker(const Stack& stack) {
  static const RE2 kTakingWork(
      R"(.*(Queue|Deque|Transferer|TransferStack|DualNode).*\.(take|poll|transfer|xfer|await|remove).*)");
  static const RE2 kWorkerLoop(
      R"(.*ThreadPoolExecutor\.getTask|.*\.ForkJoinPool\.(awaitWork|runWorker)|.*\.DelayScheduler\.loop|)"
      R"(java\.util\.TimerThread\.mainLoop|java\.lang\.ref\..*|jdk\.internal\.ref\..*|)"
      R"(.*\.QueuedThreadPool.*\.idleJobPoll|.*EventExecutor\.takeTask|.*\$ReservedThread\.reservedWait|)"
      R"(.*WaitStrategy\.(waitFor|awaitNanos)|com\.lmax\.disruptor\.util\.Util\.awaitNanos|kafka\..*RequestChannel\.receiveRequest|.*\.SystemTimer\.advanceClock|)"
      R"(kotlinx\.coroutines\.scheduling\.CoroutineScheduler\$Worker\.park)");
  static const RE2 kRun(R"(.*\.run)");
  const auto frames = BelowBlocking(stack);
  const auto caller = std::ranges::find_if_not(
      frames, [](const auto& frame) { return FrameIs(frame, kTakingWork); });
  if (caller == frames.end()) return false;
  // A hand-written consumer takes from a queue in a run method near the root of its stack.
  const bool is_consumer =
      caller != frames.begin() && FrameIs(*caller, kRun) && frames.end() - caller <= 3;
  return is_consumer || FrameIs(*caller, kWorkerLoop) || IsIdleAtLock(stack);
}

bool IsTimedPark(const Stack& stack) {
  const auto blocking =
      std::span(stack.frames).first(stack.frames.size() - BelowBlocking(stack).size());
  return std::ranges::any_of(blocking, [](const Interned<Frame>& frame) {
    return *frame->method->name == "parkNanos" || *frame->method->name == "parkUntil";
  });
}

bool IsFellowWaiter(const Stack& stack) {
  static const RE2 kInLock(R"(.*\.misc\.Unsafe\.unpark|java\.util\.concurrent\.locks\..*)");
  static const RE2 kAcquiring(R"(.*\.\w*([aA]cquire|cancel)\w*)");
  const auto outside = std::ranges::find_if_not(
      stack.frames, [](const auto& frame) { return FrameIs(frame, kInLock); });
  return std::any_of(stack.frames.begin(), outside,
                     [](const auto& frame) { return FrameIs(frame, kAcquiring); });
}

Interned<Frame> ApplicationFrame(const Stack& stack, std::span<const std::string> packages) {
  static const RE2 kPlatform(R"((java|javax|jdk|sun|com\.sun|kotlin|scala|clojure\.lang)\..*)");
  const auto frames = BelowBlocking(stack);
  const auto own = std::ranges::find_if(frames, [&](const Interned<Frame>& frame) {
    if (packages.empty()) return !FrameIs(frame, kPlatform);
    return std::ranges::any_of(packages, [&](const std::string& package) {
      return frame->method->class_name->starts_with(package);
    });
  });
  if (own != frames.end()) return *own;
  return frames.empty() ? Interned<Frame>() : frames.front();
}

}  // namespace jvmtap::daemon
