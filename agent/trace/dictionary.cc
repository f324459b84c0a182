#include "agent/trace/dictionary.h"

#include <algorithm>
#include <cstring>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

// The words of a definition's record.
constexpr uint32_t kShapeWord = Arena::kHeaderWords;  // Kind and key length.
constexpr uint32_t kListWord = kShapeWord + 1;        // Id and the record before.
constexpr uint32_t kValueWord = kListWord + 1;
constexpr uint32_t kKeyWord = kValueWord + 1;

constexpr uint32_t kIndexBits = fields::Limit::LIMIT_ID_INDEX_BITS;

uint32_t WordCount(size_t bytes) { return (bytes + 7) / 8; }

uint64_t KeyWord(std::string_view key, size_t index) {
  uint64_t word = 0;
  if (key.size() - index * 8 >= 8) {
    std::memcpy(&word, &key[index * 8], 8);
  } else {
    std::memcpy(&word, &key[index * 8], key.size() - index * 8);
  }
  return word;
}

// The top byte is clear, which tells a definition from the other records in the arena.
uint64_t Shape(DefinitionKind kind, std::string_view key) {
  return static_cast<uint64_t>(kind) << 32 | key.size();
}

uint64_t Hash(DefinitionKind kind, std::string_view key) {
  uint64_t hash = MixHash(0, Shape(kind, key));
  for (uint32_t i = 0; i < WordCount(key.size()); ++i) hash = MixHash(hash, KeyWord(key, i));
  return hash;
}

}  // namespace

Dictionary::Dictionary(size_t bytes) : generations_{Generation(bytes / 2), Generation(bytes / 2)} {
  generations_[1].number = 1;
}

Dictionary::Writer::Writer(Dictionary& dictionary) {
  while (true) {
    const uint32_t number = dictionary.generation();
    generation_ = &dictionary.generations_[number % 2];
    generation_->writers.fetch_add(1);
    if (dictionary.generation() == number) return;
    generation_->writers.fetch_sub(1);
  }
}

uint32_t Dictionary::Writer::Find(DefinitionKind kind, std::string_view key) const {
  const Arena& arena = generation_->arena;
  const uint32_t found = arena.Find(Hash(kind, key), [&](uint32_t record) {
    if (arena.Load(record + kShapeWord) != Shape(kind, key)) return false;
    for (uint32_t i = 0; i < WordCount(key.size()); ++i) {
      if (arena.Load(record + kKeyWord + i) != KeyWord(key, i)) return false;
    }
    return true;
  });
  return found == 0 ? 0 : arena.Load(found + kListWord) >> 32;
}

uint32_t Dictionary::Writer::Add(DefinitionKind kind, std::string_view key,
                                 std::array<uint32_t, 2> value) {
  Arena& arena = generation_->arena;
  const uint32_t record = arena.Allocate(kKeyWord - Arena::kHeaderWords + WordCount(key.size()));
  if (record == 0) return 0;
  const uint32_t index = generation_->last_index.fetch_add(1, std::memory_order_relaxed) + 1;
  const uint32_t id = generation() << kIndexBits | index;
  arena.Store(record + kShapeWord, Shape(kind, key));
  arena.Store(record + kValueWord, std::bit_cast<uint64_t>(value));
  for (uint32_t i = 0; i < WordCount(key.size()); ++i) {
    arena.Store(record + kKeyWord + i, KeyWord(key, i));
  }
  // Listed before it can be found, so that no event uses an id that the sender cannot see.
  uint32_t before = generation_->newest.load(std::memory_order_acquire);
  do {
    arena.Store(record + kListWord, uint64_t{id} << 32 | before);
  } while (!generation_->newest.compare_exchange_weak(before, record, std::memory_order_acq_rel));
  arena.Publish(Hash(kind, key), record);
  return id;
}

uint32_t Dictionary::Writer::Text(std::string_view text) {
  text = text.substr(0, fields::Limit::LIMIT_TEXT_BYTES);
  const uint32_t id = Find(DefinitionKind::kText, text);
  return id != 0 ? id : Add(DefinitionKind::kText, text);
}

uint32_t Dictionary::Writer::Tagged(DefinitionKind kind, std::string_view text, uint32_t tag) {
  const std::array<uint32_t, 2> value = {Text(text), tag};
  if (value[0] == 0) return 0;
  const std::string_view key = BytesOf<uint32_t>(value);
  const uint32_t id = Find(kind, key);
  return id != 0 ? id : Add(kind, key, value);
}

std::vector<uint32_t> Dictionary::Unsent(const Generation& generation) {
  std::vector<uint32_t> records;
  for (uint32_t record = generation.newest.load(std::memory_order_acquire);
       record != generation.newest_sent; record = generation.arena.Load(record + kListWord)) {
    records.push_back(record);
  }
  std::ranges::reverse(records);
  return records;
}

Definition Dictionary::Read(const Generation& generation, uint32_t record) {
  const Arena& arena = generation.arena;
  const uint64_t shape = arena.Load(record + kShapeWord);
  const auto key_bytes = static_cast<uint32_t>(shape);
  key_.resize(WordCount(key_bytes));
  for (uint32_t i = 0; i < key_.size(); ++i) key_[i] = arena.Load(record + kKeyWord + i);
  return {static_cast<uint32_t>(arena.Load(record + kListWord) >> 32),
          static_cast<DefinitionKind>(shape >> 32),
          std::bit_cast<std::array<uint32_t, 2>>(arena.Load(record + kValueWord)),
          BytesOf<uint64_t>(key_).substr(0, key_bytes)};
}

void Dictionary::Resend() {
  for (Generation& generation : generations_) generation.newest_sent = 0;
}

bool Dictionary::TryStartGeneration() {
  const uint32_t number = generation() + 1;
  Generation& next = generations_[number % 2];
  if (next.writers.load() != 0 || next.newest.load() != next.newest_sent) return false;
  // Before clearing, so that a Reader which sees any of the new contents is invalid.
  next.number.store(number);
  next.arena.Clear();
  next.last_index = 0;
  next.newest = 0;
  next.newest_sent = 0;
  current_.store(number);
  return true;
}

size_t Dictionary::touched_bytes() const {
  return generations_[0].arena.touched_bytes() + generations_[1].arena.touched_bytes();
}

}  // namespace jvmtap::agent
