#include "daemon/ingest/symbol_table.h"

#include "absl/strings/str_cat.h"
#include "daemon/contention/stack_meaning.h"
#include "daemon/ingest/java_text.h"

namespace jvmtap::daemon {
namespace {

// The agent's two, and one more for a wait that began just before two quick resets.
constexpr size_t kGenerations = 3;
// An agent with its largest memory setting has generations of this size.
constexpr size_t kMaxGenerationBytes = 32 << 20;
constexpr size_t kBytesPerDefinition = 24;

}  // namespace

SymbolTable::Generation& SymbolTable::GenerationOf(uint32_t id) {
  for (Generation& generation : generations_) {
    if (generation.number == GenerationNumber(id)) return generation;
  }
  if (generations_.size() == kGenerations) {
    absl::erase_if(idle_stacks_, [&](uint32_t stack) {
      return GenerationNumber(stack) == generations_.front().number;
    });
    generations_.erase(generations_.begin());
  }
  return generations_.emplace_back(Generation{GenerationNumber(id)});
}

size_t SymbolTable::defined_bytes() const {
  size_t bytes = 0;
  for (const Generation& generation : generations_) bytes += generation.bytes;
  return bytes;
}

SymbolTable::Symbol SymbolTable::Resolve(const wire::v1::Definition& definition,
                                         bool& valid) const {
  const auto known = [&](auto symbol) {
    valid = valid && symbol;
    return symbol;
  };
  const auto text = [&](uint32_t id) {
    const Interned<std::string> found = known(Find<std::string>(id));
    return found ? *found : "";
  };
  if (definition.has_text()) return Interned(ToUtf8(definition.text()));
  if (definition.has_method()) {
    return Interned(Method{Interned(ClassName(text(definition.method().class_signature()))),
                           known(Find<std::string>(definition.method().name()))});
  }
  if (definition.has_frame()) {
    return Interned(
        Frame{known(Find<Method>(definition.frame().method())), definition.frame().line()});
  }
  if (definition.has_stack()) {
    Stack stack{{}, definition.stack().truncated()};
    stack.frames.reserve(definition.stack().frames_size());
    for (const uint32_t frame : definition.stack().frames())
      stack.frames.push_back(known(Find<Frame>(frame)));
    return Interned(std::move(stack));
  }
  if (definition.has_lock_class()) {
    const wire::v1::WaitKind kind = definition.lock_class().kind();
    return Interned(LockClass{ClassName(text(definition.lock_class().class_signature())),
                              kind == wire::v1::WAIT_KIND_MONITOR ? WaitKind::kMonitor
                              : kind == wire::v1::WAIT_KIND_LOCK  ? WaitKind::kLock
                                                                  : WaitKind::kOther});
  }
  if (definition.has_thread_name()) {
    const wire::v1::ThreadKind kind = definition.thread_name().kind();
    return ThreadName::Of(text(definition.thread_name().name()),
                          kind == wire::v1::THREAD_KIND_VIRTUAL  ? ThreadKind::kVirtual
                          : kind == wire::v1::THREAD_KIND_PINNED ? ThreadKind::kPinned
                                                                 : ThreadKind::kPlatform);
  }
  // A newer agent's.
  return {};
}

absl::Status SymbolTable::Define(const wire::v1::Definition& definition) {
  const auto refuse = [&](const char* why) {
    return absl::InvalidArgumentError(absl::StrCat("definition ", definition.id(), " ", why));
  };
  if (definition.id() == 0) return refuse("has no id");
  if (definition.text().size() > wire::v1::LIMIT_TEXT_BYTES ||
      definition.stack().frames_size() > wire::v1::LIMIT_STACK_FRAMES) {
    return refuse("is too long");
  }
  Generation& generation = GenerationOf(definition.id());
  generation.bytes += kBytesPerDefinition + definition.text().size() +
                      definition.stack().frames_size() * sizeof(uint32_t);
  if (generation.bytes > kMaxGenerationBytes) return refuse("takes its generation over 32 MB");
  bool valid = true;
  Symbol symbol = Resolve(definition, valid);
  if (!valid) return refuse("refers to an unknown id");
  if (const auto* stack = std::get_if<Interned<Stack>>(&symbol);
      stack != nullptr && IsIdleAtLock(**stack))
    idle_stacks_.insert(definition.id());
  generation.symbols[definition.id()] = std::move(symbol);
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon
