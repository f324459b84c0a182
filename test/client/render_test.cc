#include <gmock/gmock.h>

#include "client/render/report.h"
#include "client/render/text.h"

namespace jvmtap::render {
namespace {

using Lines = std::vector<std::string>;

TEST(Text, ScalesToThreeDigits) {
  EXPECT_EQ(Duration(999), "999 ns");
  EXPECT_EQ(Duration(999'600), "1.00 ms");
  EXPECT_EQ(Duration(12'340'000'000), "12.3 s");
  EXPECT_EQ(Bytes(-(64 << 20)), "-64.0 MB");
  EXPECT_EQ(Bytes(1000), "1000 B");
  EXPECT_EQ(Count(1'234'567), "1,234,567");
  EXPECT_EQ(Count(123), "123");
}

TEST(Text, CannotSteerATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n\xc2\x9b é"), "a\\x1b[2J\\x0a\\u009b é");
  EXPECT_EQ(Printable("\xe2\x80\xae\xe2\x81\xa7\xd8\x9c 名😀"), "\\u202e\\u2067\\u061c 名😀");
  EXPECT_EQ(Printable("\x9b\xe2\x1b\xc0\x9b\xe2\x80"), "\\x9b\\xe2\\x1b\\xc0\\x9b\\xe2\\x80");
  EXPECT_EQ(Printable("a\r\n", '\n'), "a\\x0d\n");
}

TEST(Table, AlignsByCharactersAndPutsStacksUnderTheirRow) {
  const Table table{{{"name"}, {"total", Unit::kNanoseconds}, {"waiter_stack", Unit::kStack}},
                    {{"ééééé", 1500, Lines{"a", "b", "c", "d"}}, {"x", 7, Lines{"e"}}},
                    2};
  EXPECT_EQ(ToText(table),
            "NAME     TOTAL\n"
            "ééééé  1.50 us\n    waiter stack:\n      a\n      b\n      ... 2 more\n"
            "x         7 ns\n    waiter stack:\n      e\n");
}

TEST(Table, CsvHasTimesInUtc) {
  EXPECT_EQ(ToCsv({{{"start"}}, {{absl::FromUnixMillis(86'400'250)}}}),
            "start\n1970-01-02T00:00:00.250000Z\n");
}

TEST(Table, CsvQuotesAndDisarmsText) {
  const Table table{{{"name"}, {"size", Unit::kBytesChange}},
                    {{"=cmd()", -5}, {" @x", 0}, {"a,\"b\"", 1}, {"a;=b", 1}, {"", 2}}};
  EXPECT_EQ(ToCsv(table),
            "name,size_bytes\n'=cmd(),-5\n' @x,0\n\"a,\"\"b\"\"\",1\n\"a;'=b\",1\n,2\n");
}

TEST(Report, FoldsRootFirstAndKeepsSeparatorsOutOfFrames) {
  Report report;
  report.table = {{{"total", Unit::kNanoseconds}, {"stack", Unit::kStack}, {"lock"}},
                  {{5, Lines{"in;ner", "out\ner"}, "L"}, {6, Lines{"in;ner", "out\ner"}, "L"}}};
  report.notes = {"lost"};
  const Output output = Render(report, v1::Stack(), Format::kFolded);
  EXPECT_EQ(output.out, "L;out\\x0aer;in_ner 11\n");
  EXPECT_EQ(output.err, "note: lost\n");
}

}  // namespace
}  // namespace jvmtap::render
