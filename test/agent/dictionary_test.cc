#include "agent/trace/dictionary.h"

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <thread>

namespace jvmtap::agent {
namespace {

using Texts = std::map<uint32_t, std::string>;

Texts SendNew(Dictionary& dictionary) {
  Texts texts;
  dictionary.SendNew([&](const Definition& definition) { texts[definition.id] = definition.key; });
  return texts;
}

uint32_t Intern(Dictionary& dictionary, const std::string& text) {
  return Dictionary::Writer(dictionary).Text(text);
}

TEST(Dictionary, SendsEachTextOnceAndAgainForANewConnection) {
  Dictionary dictionary(1 << 16);
  const std::string with_nul("a\0", 2);
  const Texts texts = {{Intern(dictionary, "a"), "a"},
                       {Intern(dictionary, with_nul), with_nul},
                       {Intern(dictionary, ""), ""}};
  EXPECT_EQ(texts.size(), 3);
  EXPECT_EQ(texts.at(Intern(dictionary, "a")), "a");
  EXPECT_EQ(SendNew(dictionary), texts);
  EXPECT_EQ(SendNew(dictionary), Texts());
  dictionary.Resend();
  EXPECT_EQ(SendNew(dictionary), texts);
}

TEST(Dictionary, KeepsAGenerationThatIsUnsentOrBeingWritten) {
  Dictionary dictionary(1 << 16);
  const uint32_t first = Intern(dictionary, "a");
  {
    const Dictionary::Writer slow(dictionary);
    EXPECT_TRUE(dictionary.TryStartGeneration());
    EXPECT_NE(Intern(dictionary, "a"), first);
    SendNew(dictionary);
    EXPECT_FALSE(dictionary.TryStartGeneration());
  }
  EXPECT_TRUE(dictionary.TryStartGeneration());
  Intern(dictionary, "b");
  EXPECT_TRUE(dictionary.TryStartGeneration());
  EXPECT_FALSE(dictionary.TryStartGeneration());
}

TEST(Dictionary, IdsStayTrueWhileThreadsRaceWithResets) {
  Dictionary dictionary(1 << 16);
  std::atomic<bool> stop = false;
  std::array<std::map<uint32_t, std::string>, 3> used;
  Texts sent;
  {
    std::vector<std::jthread> threads;
    threads.reserve(used.size());
    for (Texts& own : used) {
      threads.emplace_back([&] {
        for (int i = 0; !stop; ++i) {
          const std::string text = "text " + std::to_string(i % 5000);
          if (const uint32_t id = Intern(dictionary, text)) own[id] = text;
        }
      });
    }
    while (dictionary.generation() < 30) {
      sent.merge(SendNew(dictionary));
      if (dictionary.nearly_full()) dictionary.TryStartGeneration();
    }
    stop = true;
  }
  sent.merge(SendNew(dictionary));
  EXPECT_GT(sent.size(), 10'000);
  for (const Texts& own : used) {
    for (const auto& [id, text] : own) ASSERT_EQ(sent[id], text);
  }
}

}  // namespace
}  // namespace jvmtap::agent
