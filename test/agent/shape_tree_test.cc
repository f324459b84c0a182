#include "agent/trace/shape_tree.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <thread>

namespace jvmtap::agent {
namespace {

// A toy machine: a frame is a code number and then that many words modulo 3; code 0 ends the stack.
// Each code has a version, which guards it.
class Shapes : public testing::Test {
 protected:
  using Words = std::vector<uint64_t>;

  static RawStack Raw(const Words& words) { return {words, 1}; }

  Shape Describe(const Words& words) {
    Shape shape(Raw(words), buffer);
    for (size_t at = 0;;) {
      const uint64_t code = shape.Probe(reinterpret_cast<uintptr_t>(words.data() + at));
      if (code == 0) return shape;
      shape.Guard(reinterpret_cast<uintptr_t>(&versions.at(code)), sizeof(uint32_t));
      at += 1 + code % 3;
    }
  }
  void Learn(const Shape& shape, uint32_t id) {
    Dictionary::Writer writer(dictionary);
    LearnShape(writer, shape, {id});
  }
  uint32_t Match(const Words& words) const { return MatchShape(dictionary, Raw(words)).id; }

  Dictionary dictionary{8 << 20};
  std::array<uint64_t, 8> versions{};
  std::array<uint64_t, 256> buffer{};
};

TEST_F(Shapes, AgreeWithAModelWhileCodeIsReplaced) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::map<Words, uint32_t> model;
  int hits = 0;
  for (uint32_t step = 1; step <= 30'000; ++step) {
    if (step % 1000 == 0) ++versions[1 + random() % 4];
    Words words;
    Words meaning;
    for (size_t depth = random() % 6; depth > 0; --depth) {
      const uint64_t code = 1 + random() % 4;
      words.push_back(code);
      for (uint64_t i = 0; i < code % 3; ++i) words.push_back(random());
      meaning.insert(meaning.end(), {code, versions[code]});
    }
    words.push_back(0);
    if (const uint32_t id = Match(words)) {
      ASSERT_EQ(id, model[meaning]);
      ++hits;
    } else {
      Learn(Describe(words), model.try_emplace(meaning, step).first->second);
      ASSERT_EQ(Match(words), model[meaning]);
    }
  }
  EXPECT_GT(hits, 15'000);
}

TEST_F(Shapes, AreSharedByStacksAtOtherAddresses) {
  Words first(4);
  Words second(4);
  first[0] = reinterpret_cast<uintptr_t>(&first[2]);
  second[0] = reinterpret_cast<uintptr_t>(&second[2]);
  Shape shape(Raw(first), buffer);
  shape.Probe(reinterpret_cast<uintptr_t>(first.data()));
  Learn(shape, 5);
  EXPECT_EQ(Match(second), 5);
  second[0] += sizeof(uint64_t);
  EXPECT_EQ(Match(second), 0);
}

TEST_F(Shapes, NeverReadPastTheStack) {
  const Words words = {2, 9, 9, 0};
  Learn(Describe(words), 5);
  EXPECT_EQ(MatchShape(dictionary, {std::span(words).first(3), 1}).id, 0);
  EXPECT_TRUE(Describe({2, 9, 9}).failed());
}

TEST_F(Shapes, AreNotLearntFromAStackThatHasChanged) {
  Words words = {3, 0};
  const Shape shape = Describe(words);
  words[0] = 6;
  Learn(shape, 5);
  EXPECT_EQ(Match({3, 0}), 0);
  EXPECT_EQ(Match({6, 0}), 0);
}

TEST_F(Shapes, GoWithTheirGeneration) {
  const Words words = {3, 0};
  Learn(Describe(words), 5);
  ASSERT_EQ(Match(words), 5);
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(dictionary.TryStartGeneration());
    EXPECT_EQ(Match(words), 0);
  }
}

TEST_F(Shapes, AreNeverMistakenWhileThreadsRaceWithResets) {
  std::atomic<int> matches = 0;
  const auto match_or_learn = [&](int seed) {
    std::minstd_rand random(seed);
    std::array<uint64_t, 256> own_buffer{};
    while (matches < 5000) {
      const auto id = static_cast<uint32_t>(1 + random() % 16);
      const Words words = {id % 4, id / 4};
      if (const uint32_t found = Match(words); found != 0) {
        EXPECT_EQ(found, id);
        ++matches;
        continue;
      }
      Shape shape(Raw(words), own_buffer);
      for (const uint64_t& word : words) shape.Probe(reinterpret_cast<uintptr_t>(&word));
      Learn(shape, id);
    }
  };
  const std::jthread threads[] = {std::jthread(match_or_learn, 1), std::jthread(match_or_learn, 2)};
  for (int reset_at = 0; matches < 5000; std::this_thread::yield()) {
    dictionary.SendNew([](const Definition&) {});
    if (matches >= reset_at && dictionary.TryStartGeneration()) reset_at = matches + 50;
  }
}

}  // namespace
}  // namespace jvmtap::agent
