#include "daemon/contention/stack_dictionary.h"

#include <gtest/gtest.h>

namespace jvmtap::daemon {
namespace {

Interned<Stack> StackAtLine(uint32_t line) {
  const Interned method(Method{Interned<std::string>("app.Shop"), Interned<std::string>("order")});
  return Interned(Stack{{Interned(Frame{method, line}), Interned(Frame{method, 1})}, true});
}

TEST(StackDictionary, KnowsItsStacksAfterItsCachesAreDropped) {
  StackDictionary dictionary;
  const uint32_t id = dictionary.IdOf(StackAtLine(7));
  dictionary.EndSave(true);
  dictionary.DropCaches();
  EXPECT_EQ(dictionary.IdOf(StackAtLine(7)), id);
  EXPECT_EQ(dictionary.Additions().data, "");
  EXPECT_TRUE(dictionary.Find(dictionary.number(), id, nullptr) == StackAtLine(7));

  EXPECT_NE(dictionary.IdOf(StackAtLine(8)), id);
  const auto added = ParseStored<store::v1::Symbols>(dictionary.Additions().data);
  ASSERT_EQ(added.frames_size(), 1);
  EXPECT_EQ(added.frames(0).line(), 8);
  EXPECT_EQ(added.stacks_size(), 1);
}

}  // namespace
}  // namespace jvmtap::daemon
